# @package _global_
# Free-for-all Snake's defaults, for longer.
defaults:
  - override /env: ffa_snake

env:
  view_radius: 3
algo:
  games: 512
  epochs: 1
  lr_final: 1.0e-4
  entropy_final: 0.003
  anneal_steps: 8_000_000
cluster:
  learners: 1
  cpus: 1
stop:
  steps: 8_000_000
evaluation:
  every_seconds: null
