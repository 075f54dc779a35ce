# @package _global_
# PettingZoo's Connect Four, by self-play.
defaults: [third_party, _self_]

env:
  _target_: pettingzoo.classic.connect_four_v3.env
algo:
  games: 64
  epochs: 4
  gae_lambda: 0.8
  anneal_steps: 200_000
stop:
  steps: 200_000
