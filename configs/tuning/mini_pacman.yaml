# @package _global_
model:
  hidden: [64, 64]
algo:
  gamma: 0.998 # waiting for the ghost to pass has to be nearly free
  lr: 2.0e-3
  entropy_final: {at_most: 0.005}
  anneal_steps: 2_000_000
replay:
  max_steps: 16
stop:
  default_seconds: 40
