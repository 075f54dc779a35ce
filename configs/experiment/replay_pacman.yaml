# @package _global_
# Failure replay on against off, as in replay_solo. A collision is punished, or there would be nothing to practise.
defaults:
  - ablation
  - override /env: pacman_with_coins
  - _self_

env:
  collision_reward: -10.0
algo:
  games: 256
  minibatch: 1024
stop:
  steps: 3_500_000
evaluation:
  opponents: []
  games: 500
  sample: false
