# @package _global_
# solo_10x10 with no look-ahead among its inputs.
defaults: [solo_10x10, _self_]

env:
  hints: false
  view_radius: 4
