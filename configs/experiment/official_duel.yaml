# @package _global_
# The champion of 11x11 duels: mostly self-play, with features that say how the board is divided.
defaults:
  - override /env: official_battlesnake

env:
  view_radius: 3
  max_steps: 1000
model:
  hidden: [256, 256]
opponents: # copies of one policy learn to give way to each other, and then draw with anyone who does not
  self_play: 0.75
  scripted: [greedy]
  past_policies: 1
  freeze_every_steps: 8_000_000
algo:
  games: 512
  minibatch: 2048
  entropy: 0.02
cluster:
  learners: 1
  cpus: 1
stop:
  steps: 130_000_000
evaluation:
  env: {max_steps: 5000}
  every_seconds: 300
