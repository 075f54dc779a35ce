# @package _global_
defaults: [mini_pacman, _self_]

algo:
  gamma: 0.99
  entropy_final: {at_most: 0.002}
  reward_scale: 0.1
  anneal_steps: 4_000_000
