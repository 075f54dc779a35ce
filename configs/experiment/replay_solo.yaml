# @package _global_
# Failure replay on against off: gridarena train -m experiment=replay_solo replay.fraction=0,0.25 seed=0,1,2,3,4
defaults:
  - ablation
  - override /env: solo_snake
  - _self_

env:
  width: 10
  height: 10
algo:
  games: 256
  minibatch: 1024
stop:
  steps: 3_500_000
evaluation:
  opponents: []
  games: 500
  sample: false
