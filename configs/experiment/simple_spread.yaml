# @package _global_
# Three agents learn to cover three landmarks. Needs `pip install mpe2`.
defaults: [third_party, _self_]

env:
  _target_: mpe2.simple_spread_v4.parallel_env
algo:
  rollout: 25
  minibatch: 400
  gamma: 0.9
  reward_scale: 0.2
  anneal_steps: 400_000
stop:
  steps: 400_000
