# @package _global_
# Name the suit of the card that came three turns ago, which needs memory. Needs `pip install popgym`.
defaults:
  - third_party
  - _self_
  - override /model: gru

env:
  _target_: popgym.envs.repeat_previous.RepeatPreviousEasy
algo:
  gamma: 0.5
  reward_scale: 20.0
  lr: 3.0e-3
  epochs: 3
  anneal_steps: 200_000
stop:
  steps: 200_000
