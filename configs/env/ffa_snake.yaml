# @package _global_
# `env` is what trains. The other commands play it with the changes under `evaluation.env`, and read nothing else here.
env:
  name: ffa_snake
  num_players: 4
  preset: standard # or small, large. It supplies those of the next four that are null.
  width: null
  height: null
  num_apples: null
  max_turns: null

  rank_reward: 1.0
  apple_reward: 0.1 # a rank comes only at the end, so training adds small rewards for what leads to one
  death_reward: -0.5

  view: egocentric # or planes
  view_radius: 4
  head_color: true
  hints: true
  territory: false

evaluation:
  env: # the game's own rewards, under which a policy is judged and saved
    apple_reward: 0.0
    death_reward: 0.0

model:
  hidden: [128, 128]
algo:
  rollout: 16
  gamma: 0.97
  gae_lambda: 0.8
  lr: 3.0e-3
  entropy: 0.02
  entropy_final_share: 0.5
stop:
  default_seconds: 120
