# @package _global_
# The same on a task of the EPyMARL benchmark, 8x8-2p-2f-2s-c: all food needs both players, who see two cells far.
defaults: [third_party, _self_]

env:
  id: lbforaging:Foraging-2s-8x8-2p-2f-coop-v3
algo:
  rollout: 16
  epochs: 4
  gamma: 0.95
  gae_lambda: 0.8
  reward_scale: 4.0
  anneal_steps: 400_000
stop:
  steps: 400_000
evaluation:
  games: 200
  sample: true # as in the benchmark
