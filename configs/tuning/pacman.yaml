# @package _global_
defaults: [mini_pacman, _self_]

algo:
  gamma: 0.97 # with 1,000 moves to spare, a patient policy never sets out
  entropy_final: {at_most: 0.002}
