# @package _global_
# For algo=pqn, vdn and qmix. With rewards this rare, they learn nothing from rollouts as small as PPO's.
defaults:
  - methods_foraging
  - _self_
  - override /algo: pqn

algo:
  games: 128
  rollout: 25
  gamma: 0.9
  gae_lambda: 0.5
  lr: 5.0e-4
  epsilon: {final: 0.1, share: 0.5}
