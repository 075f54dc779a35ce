# @package _global_
# A rank comes only at the end, so training adds small rewards for what leads to one.
env:
  apple_reward: 0.1
  death_reward: -0.5
evaluation:
  env: {apple_reward: 0.0, death_reward: 0.0}
model:
  hidden: [128, 128]
algo:
  rollout: 16
  gamma: 0.97
  gae_lambda: 0.8
  lr: 3.0e-3
  lr_final: {at_most: 3.0e-4}
  entropy: 0.02
  entropy_final: {at_most: 0.01}
  anneal_steps: 4_000_000
stop:
  default_seconds: 120
