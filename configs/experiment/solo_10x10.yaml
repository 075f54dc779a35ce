# @package _global_
# Filling a 10x10 board. A small board is filled within seconds, and what that teaches carries over.
defaults:
  - override /env: solo_snake

env:
  width: 10
  height: 10
  view_radius: 3
  bearings: true
  crash_reward: -800.0 # at the usual -50, a short cut is worth its risk
curriculum: # with the full penalty from the start, the snake can settle for never eating
  - {until_steps: 1_000_000, env: {width: 6, height: 6, crash_reward: -100.0}}
  - {until_steps: 2_500_000, env: {width: 8, height: 8, crash_reward: -400.0}}
algo:
  games: 512
  rollout: 32
  epochs: 1
  minibatch: 1024
  gamma: 0.999
  reward_scale: 0.015
  lr_final_share: 0.01
replay:
  retire_survived: 24 # failures become rare, so each is kept for longer
  retire_lost: 24
cluster:
  learners: 1
  cpus: 1
stop:
  steps: 20_000_000
evaluation:
  env: {crash_reward: -50.0}
  opponents: []
  games: 1000
  every_seconds: null
