# @package _global_
model:
  hidden: [64, 64]
algo:
  lr: 2.0e-3
  anneal_steps: 2_000_000
replay:
  max_steps: 16
stop:
  default_seconds: 30
