# @package _global_
# The engine's evaluation for 11x11 duels.
defaults:
  - override /env: official_battlesnake
  - override /algo: expert_iteration
  - override /opponents: self_play

env:
  view: engine
  death_reward: 0.0 # a return is then 1 for a win, and otherwise 0
  max_steps: 1000
model:
  hidden: [64, 32]
opponents:
  blunders: 0.03
algo:
  games: 256
  rollout: 32
  minibatch: 1024
  epochs: 2
  gamma: 1.0
  gae_lambda: 0.92
  lr: 3.0e-3
  lr_final_share: 0.02
  optimizer: muon
  precision: float32
stop:
  steps: 15_000_000
evaluation:
  opponents: [minimax@100] # which takes as long a move
  sample: false
  interim_games: 400
  every_steps: 5_000_000
  games: 400
cluster:
  learners: 1
  cpus: 1
