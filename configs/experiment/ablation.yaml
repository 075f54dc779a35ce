# @package _global_
# What the comparisons share. Their budgets are in steps, so that both arms learn from as many.
algo:
  anneal_steps: ${stop.steps}
cluster:
  cpus: 1
evaluation:
  every_seconds: null
