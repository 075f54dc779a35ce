# @package _global_
# Failure replay on against off, as in replay_solo, in plain self-play.
# With opponents=league it is the other arm of the league's comparison.
defaults:
  - ablation
  - override /opponents: self_play
  - _self_

algo:
  gae_lambda: 0.8
  lr: 2.5e-3
  lr_final: {at_most: 1.0e-4}
  anneal_steps: 4_000_000
stop:
  steps: 4_000_000
evaluation:
  opponents: [greedy, flood_fill]
