# @package _global_
# A risk below 0.05 on each of ten seeds, without a shield.
defaults:
  - ablation
  - override /env: mini_pacman
  - override /safety: lagrangian
  - _self_

safety:
  multiplier_lr: 0.3
  multiplier_rise: 0.015 # if cost is dear before the food has been found, Pacman learns to leave at once
  multiplier_max: 3.0 # any higher, and it gives up the food before it has learnt to wait for the ghost
model:
  hidden: [128, 128]
algo:
  gamma: 0.999
  gae_lambda: 0.8
  lr: 4.0e-3
  lr_final: 2.0e-4
  entropy: 0.1 # the quick route has a risk of 0.05, and it takes long to find one that is safer
  entropy_final: 0.0005
  anneal_steps: 6_500_000
stop:
  steps: 6_500_000
evaluation:
  sample: true
