# @package _global_
# The large maze's coins, with no risk of a collision.
defaults:
  - override /env: pacman_with_coins
  - override /safety: shield

algo:
  games: 256
  minibatch: 1024
cluster:
  learners: 1
  cpus: 1
stop:
  steps: 2_500_000
evaluation:
  every_seconds: null
