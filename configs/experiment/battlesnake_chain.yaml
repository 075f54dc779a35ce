# @package _global_
# The whole chain: PettingZoo envs, SuperSuit's frame stack, a masked model and failure replay.
defaults: [battlesnake_pettingzoo, _self_]

env:
  head_color: true
replay:
  fraction: 0.25
stop:
  steps: 600_000
