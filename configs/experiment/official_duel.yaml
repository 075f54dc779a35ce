# @package _global_
# The champion of 11x11 duels: self-play, with features that say how the board is divided.
defaults:
  - override /env: official_battlesnake
  - override /tuning: official_battlesnake

env:
  max_steps: 1000
model:
  hidden: [256, 128]
opponents:
  freeze_every_steps: 8_000_000
algo:
  anneal_steps: 150_000_000
stop:
  steps: 150_000_000
evaluation:
  env: {max_steps: 5000}
  every_seconds: 180
