# @package _global_
# As near as possible to the best return with no risk, 0.998.
defaults:
  - override /env: mini_pacman
  - override /safety: shield

algo:
  gamma: 0.999 # any lower, and a quick route that can miss the food beats waiting for a sure one
  entropy: 0.02
  entropy_final: 0.0005
  anneal_steps: 2_500_000
cluster:
  learners: 1
stop:
  steps: 2_500_000
evaluation:
  sample: true # always taking the likeliest action can circle until the limit
