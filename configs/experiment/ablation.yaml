# @package _global_
# What the comparisons share. Each arm has one core.
cluster:
  learners: 1
  cpus: 1
evaluation:
  every_seconds: null
