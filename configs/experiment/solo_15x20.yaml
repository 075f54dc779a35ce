# @package _global_
# Hatchling's board. Each stage has an even width and an odd height, as the last one has.
defaults: [solo_10x10, _self_]

env:
  width: 20
  height: 15
curriculum:
  - {until_steps: 1_000_000, env: {width: 6, height: 5, crash_reward: -100.0}}
  - {until_steps: 3_000_000, env: {width: 10, height: 7, crash_reward: -400.0}}
  - {until_steps: 8_000_000, env: {width: 14, height: 11}}
algo:
  entropy_final_share: 0.03
replay:
  snapshot_every: 10
  max_distance: 80
  max_steps: 130
stop:
  steps: 45_000_000
