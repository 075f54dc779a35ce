# @package _global_
# An update follows each rollout of each runner, so minibatch does nothing here, and nor do gae_lambda and clip.
defaults: [rllib_ppo, _self_]

algo:
  _target_: ray.rllib.algorithms.impala.IMPALA
  games: 32
  rollout: 8
  epochs: 1
  lr: 5.0e-4 # V-trace's advantages are not normalised, so PPO's rate would be too noisy, and its bonus too large
  entropy: 0.01
  entropy_final_share: 0.3
