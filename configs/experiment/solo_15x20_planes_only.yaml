# @package _global_
# solo_15x20 with Hatchling's inputs alone: four planes that show the whole board, and no computed features.
defaults: [solo_15x20, _self_]

env:
  view_radius: 19
  features: false
  hints: false
  bearings: false
  crash_reward: -50.0 # it crashes so often that, at a higher price, it would rather circle than eat
curriculum:
  - {until_steps: 1_000_000, env: {width: 6, height: 5}}
  - {until_steps: 3_000_000, env: {width: 10, height: 7}}
  - {until_steps: 6_000_000, env: {width: 14, height: 11}}
algo:
  games: 256
  gamma: 0.997
  reward_scale: 0.05
  lr: 5.0e-4 # there are thirty times the inputs
  lr_final_share: 0.04
stop:
  steps: 20_000_000
