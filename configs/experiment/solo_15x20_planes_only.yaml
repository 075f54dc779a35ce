# @package _global_
# solo_15x20 with Hatchling's inputs alone: four planes that show the whole board, and no computed features.
defaults: [solo_15x20, _self_]

env:
  view_radius: 19
  features: false
  hints: false
  bearings: false
algo:
  games: 256
  lr: 5.0e-4 # there are twenty times the inputs
  anneal_steps: 12_000_000
curriculum:
  - {until_steps: 1_000_000, env: {width: 6, height: 5, crash_reward: -100.0}}
  - {until_steps: 3_000_000, env: {width: 10, height: 7, crash_reward: -400.0}}
  - {until_steps: 6_000_000, env: {width: 14, height: 11}}
stop:
  steps: null
  seconds: 1200
