# @package _global_
model:
  hidden: [128, 128]
algo:
  anneal_steps: 15_000_000
