# @package _global_
# simple_spread with continuous actions.
defaults: [simple_spread, _self_]

env:
  continuous_actions: true
