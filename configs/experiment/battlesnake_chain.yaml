# @package _global_
# PettingZoo envs under SuperSuit frame stacking, trained with RLlib, using masked torch models and failure replay from
# restored snapshots.
defaults:
  - override /algo: rllib_ppo

runner: pettingzoo
frame_stack: 2
replay:
  fraction: 0.25
stop:
  default_seconds: 600
