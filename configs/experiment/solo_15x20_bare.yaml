# @package _global_
# solo_15x20 with the inputs of solo_10x10_bare, Muon, and far more practice on each failure.
defaults: [solo_15x20, _self_]

env:
  hints: false
  view_radius: 4
algo:
  optimizer: muon
  minibatch: 2048
  anneal_steps: 40_000_000
replay: # it crashes about once in 100,000 moves, so the pool would run dry
  fraction: 0.35
  pool_size: 500
  retire_survived: 500
  retire_lost: 50
stop:
  steps: 40_000_000
