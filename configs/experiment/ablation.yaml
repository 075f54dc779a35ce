# @package _global_
# What the comparisons share. Their budgets are in steps, so that both arms learn from as many.
cluster:
  learners: 1
  cpus: 1
evaluation:
  every_seconds: null
