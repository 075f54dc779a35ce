# @package _global_
# The engine's evaluation for three or four snakes on 11x11.
defaults: [engine_duel, _self_]

init_from: champion:engine_duel
env:
  num_snakes: 4
stop:
  steps: 10_000_000
