# @package _global_
# Self-play, with features that say how the board is divided. No scripted player is trained against.
defaults:
  - override /env: ffa_snake

env:
  view_radius: 3
  hints: false
  territory: true
  apple_reward: 0.15
  death_reward: -1.0
  rank_reward: 0.5
opponents:
  self_play: 0.85
  past_policies: 2
  freeze_every_steps: 2_000_000
  blunders: 0.02
model:
  hidden: [192, 128]
algo:
  optimizer: muon
  symmetric: true
  games: 512
  epochs: 1
  minibatch: 6144
  gamma: 0.98
  lr_final_share: 0.0067
  entropy: 0.01
  entropy_final_share: 0.1
cluster:
  learners: 1
  cpus: 1
stop:
  steps: 30_000_000
evaluation:
  env: {rank_reward: 1.0}
  every_seconds: null
