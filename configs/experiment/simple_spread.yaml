# @package _global_
# A third party's env: three agents learn to cover three landmarks. Needs `pip install mpe2`.
defaults:
  - override /env: custom

runner: pettingzoo
env:
  _target_: mpe2.simple_spread_v4.parallel_env
algo:
  games: 32
  rollout: 25
  epochs: 6
  minibatch: 400
  gamma: 0.9
  reward_scale: 0.2
  anneal_steps: 400_000
cluster:
  learners: 1
stop:
  steps: 400_000
evaluation:
  games: 500
  every_seconds: null
