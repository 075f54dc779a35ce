# @package _global_
# Three slow adversaries chase a quick agent. Needs `pip install mpe2`.
defaults: [third_party, _self_]

env:
  _target_: mpe2.simple_tag_v4.parallel_env
algo:
  rollout: 25
  minibatch: 400
  gamma: 0.9
  reward_scale: 0.1
  anneal_steps: 400_000
stop:
  steps: 400_000
