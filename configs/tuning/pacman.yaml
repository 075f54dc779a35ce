# @package _global_
defaults: [mini_pacman, _self_]

algo:
  gamma: 0.97 # with 1,000 moves to spare, a patient policy never sets out
  entropy: 0.01
  entropy_final: 0.002
  anneal_steps: 2_000_000
