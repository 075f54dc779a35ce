# @package _global_
# The engine's evaluation for two to four snakes on 11x11, with hazards that close in.
defaults: [engine_standard, _self_]

init_from: champion:engine_standard
env:
  ruleset: royale
stop:
  steps: 7_000_000
