# @package _global_
# solo_15x20_bare with look-ahead among its inputs.
defaults: [solo_15x20_bare, _self_]

env:
  hints: true
