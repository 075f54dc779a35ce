# @package _global_
# Real PettingZoo envs inside SuperSuit's frame stack. Heads are hidden, so only the stack shows them.
defaults: [battlesnake_plain, _self_]

runner: pettingzoo
frame_stack: 2
env:
  head_color: false
  food_reward: 0.01
  win_reward: 0.2
opponents:
  blunders: 0.7
algo:
  games: 256
  epochs: 2 # here the games are what is slow
  gae_lambda: 0.8
  lr: 2.5e-3
  lr_final_share: 0.04
cluster:
  learners: 1
stop:
  steps: 2_500_000
