# @package _global_
# What the experiments on other people's envs share. Their games are slow, so each rollout is learnt from several times.
defaults:
  - override /env: custom

algo:
  games: 32
  epochs: 6
  minibatch: 256
cluster:
  learners: 1
evaluation:
  games: 500
  every_seconds: null
