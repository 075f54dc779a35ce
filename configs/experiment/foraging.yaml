# @package _global_
# Two players fetch food that may need both. Needs `pip install lbforaging`.
defaults: [third_party, _self_]

env:
  id: lbforaging:Foraging-8x8-2p-1f-v3
algo:
  gamma: 0.95
  reward_scale: 2.0
  anneal_steps: 500_000
stop:
  steps: 500_000
evaluation:
  sample: true # always taking the likeliest action can circle
