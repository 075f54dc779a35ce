# @package _global_
# Double DQN. gae_lambda, clip, value_coeff and the entropy do nothing here. Leave n_step at 1: with more, RLlib's
# replay buffer never trains on the last moves of an episode.
defaults: [rllib_ppo, _self_]

algo:
  _target_: ray.rllib.algorithms.dqn.DQN
  games: 16
  rollout: 8
  minibatch: 128
  epochs: 1 # how often a step is learnt from, on average
  grad_clip: 10.0
  epsilon:
    final: 0.02
    share: 0.2
