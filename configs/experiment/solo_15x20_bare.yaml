# @package _global_
# solo_15x20 with the inputs of solo_10x10_bare.
defaults: [solo_15x20, _self_]

env:
  hints: false
  view_radius: 4
algo:
  anneal_steps: 60_000_000
stop:
  steps: 60_000_000
