# @package _global_
defaults: [mini_pacman, _self_]

algo:
  reward_scale: 0.2
