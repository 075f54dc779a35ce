# @package _global_
# An update follows each rollout of each runner, so minibatch does nothing here, and nor do gae_lambda and clip.
defaults: [rllib_ppo, _self_]

algo:
  _target_: ray.rllib.algorithms.impala.IMPALA
  games: 8
  rollout: 16
  epochs: 1
  entropy: 0.01
