# @package _global_
defaults: [mini_pacman]
