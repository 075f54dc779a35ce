# @package _global_
# An update follows each rollout of each runner, so minibatch does nothing here, and nor do gae_lambda and clip.
defaults: [rllib_ppo, _self_]

algo:
  _target_: ray.rllib.algorithms.impala.IMPALA
  games: 8
  rollout: 16
  epochs: 1
  lr: 4.0e-4 # V-trace's advantages are not normalised: with PPO's rate and bonus, the policy soon stops exploring
  entropy: 0.02
