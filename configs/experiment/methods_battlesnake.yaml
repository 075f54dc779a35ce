# @package _global_
# The comparison of methods in docs/results.md. Add algo=pqn, vdn or qmix, or algo.critic=central.
defaults: [battlesnake_plain, _self_]

cluster:
  learners: 1
stop:
  steps: 2_000_000
evaluation:
  every_seconds: null
  games: 500
