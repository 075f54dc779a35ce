# @package _global_
# Failure replay on against off, as in replay_solo, in plain self-play.
defaults:
  - ablation
  - override /opponents: self_play
  - _self_

env:
  territory: false
  three_actions: false
algo:
  games: 512
  minibatch: 3072
stop:
  steps: 10_000_000
evaluation:
  opponents: [greedy, flood_fill]
  games: 2000
