# @package _global_
# Three slow adversaries chase a quick agent. Needs `pip install mpe2`.
defaults: [third_party, _self_]

env:
  _target_: mpe2.simple_tag_v4.parallel_env
opponents: # a prey that has only ever fled from good hunters does not know what to do without them
  self_play: 0.3
  past_policies: 1
  freeze_every_steps: 50_000
  blunders: 0.8
algo:
  rollout: 25
  minibatch: 400
  epochs: 4
  gamma: 0.9
  reward_scale: 0.1
  anneal_steps: 400_000
stop:
  steps: 400_000
