# @package _global_
# For one large GPU: filling a 10x10 board with a CNN, from the planes alone.
defaults:
  - override /env: solo_snake
  - override /model: cnn

env:
  width: 10
  height: 10
  view_radius: 7
  features: false
  hints: false
  crash_reward: -100.0
curriculum:
  - {until_steps: 15_000_000, env: {width: 6, height: 6, crash_reward: -50.0}}
model:
  channels: 32
  blocks: 2
  hidden: [256]
algo:
  games: 4096
  rollout: 32
  epochs: 1
  minibatch: 8192
  gamma: 0.995
  reward_scale: 0.03
  lr: 1.0e-3
  lr_final_share: 0.02
replay:
  pool_size: 20_000
cluster:
  gpus: 1
stop:
  steps: 150_000_000
evaluation:
  env: {crash_reward: -50.0}
  opponents: []
  games: 1000
  every_seconds: null
