# @package _global_
defaults: [mini_pacman, _self_]

algo:
  reward_scale: 0.1
  anneal_steps: 4_000_000
stop:
  default_seconds: 60
