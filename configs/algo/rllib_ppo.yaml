# @package _global_
# RLlib's own PPO, runners and Learners. What this file and the other three set is not overridden by a game's file.
defaults: [ppo@algo, _self_]

algo:
  _target_: ray.rllib.algorithms.ppo.PPO
  options: {} # any setting of its AlgorithmConfig, by RLlib's name
  optimizer: adam
  symmetric: false
  epochs: auto
  lr: 1.0e-3
  lr_final_share: 0.1
  entropy: 0.03 # in plain self-play, copies that are sure of each other's moves run into anyone else
  entropy_final_share: 0.5
opponents: # it plays every seat
  self_play: 1.0
  past_policies: 0
  blunders: 0.0
