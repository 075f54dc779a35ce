# @package _global_
# solo_15x20 with the inputs of solo_10x10_bare, Muon, and far more practice on each failure.
defaults: [solo_15x20, _self_]

env:
  hints: false
  view_radius: 4
  crash_reward: -2500.0 # only once it can fill the board, or it learns to circle without eating
curriculum:
  - {until_steps: 1_000_000, env: {width: 6, height: 5, crash_reward: -100.0}}
  - {until_steps: 3_000_000, env: {width: 10, height: 7, crash_reward: -400.0}}
  - {until_steps: 8_000_000, env: {width: 14, height: 11, crash_reward: -800.0}}
  - {until_steps: 35_000_000, env: {crash_reward: -800.0}}
algo:
  optimizer: muon
  minibatch: 3072
  reward_scale: 0.008
replay: # it crashes about once in 100,000 moves, so the pool would run dry
  fraction: 0.35
  pool_size: 500
  max_distance: 120
  max_steps: 170
  retire_survived: 300
  retire_lost: 50
stop:
  steps: 75_000_000
