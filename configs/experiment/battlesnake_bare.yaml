# @package _global_
# battlesnake_strong with no look-ahead among its inputs, and a wider view.
defaults: [battlesnake_strong, _self_]

env:
  hints: false
  territory: false
  view_radius: 5
algo:
  anneal_steps: 80_000_000
stop:
  steps: 80_000_000
evaluation:
  every_seconds: null
