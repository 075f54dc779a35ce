# @package _global_
# For one large GPU: a CNN on the bare board, with nothing computed ahead. No scripted player is trained against.
defaults:
  - battlesnake_plain
  - override /model: cnn
  - _self_

env:
  view_radius: 5
  hints: false
  three_actions: true
  approach_reward: 0.0
  food_reward: 0.0
  win_reward: 1.0
  kill_reward: 0.3
  teammate_death_reward: -0.5
  low_health_reward: -0.01
opponents:
  self_play: 0.7
  past_policies: 1
  freeze_every_steps: 20_000_000
  blunders: 0.2
model:
  channels: 32
  blocks: 2
  hidden: [256]
algo:
  games: 4096
  minibatch: 8192
  gamma: 0.99
  lr: 1.0e-3
  lr_final_share: 0.05
cluster:
  gpus: 1
stop:
  steps: 150_000_000
