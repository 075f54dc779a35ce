# @package _global_
# Gymnasium's CartPole, which counts as solved at a return of 475.
defaults: [third_party, _self_]

env:
  id: CartPole-v1
algo:
  reward_scale: 0.02
  anneal_steps: 150_000
stop:
  steps: 150_000
