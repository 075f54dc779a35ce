# @package _global_
env:
  hunger_per_cell: 4 # cuts circling short
evaluation:
  env: {hunger_per_cell: null, start_length: 3}
  games: 200
  interim_games: 16
model:
  hidden: [128, 128]
algo:
  rollout: 64
  gamma: 0.997
  reward_scale: 0.1
  lr: 2.0e-3
  entropy_final: {at_most: 0.001}
  anneal_steps: 10_000_000
replay:
  fraction: 0.25
  snapshot_every: 8
  min_distance: 10
  max_distance: 50
  max_steps: 100
