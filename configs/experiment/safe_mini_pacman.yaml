# @package _global_
# gridarena train -m experiment=safe_mini_pacman safety=none,lagrangian,shield seed=0,1,2
defaults:
  - ablation
  - override /env: mini_pacman
  - _self_

algo:
  anneal_steps: 1_500_000
stop:
  steps: 1_500_000
