# @package _global_
# `env` is the game, for every command. The rest is for training.
env:
  name: pacman
  maze: null # a file of your own. A null here or below keeps the variant's own.
  agent: null # [row, column]
  agent_direction: null
  ghost: null
  ghost_direction: null
  food: null
  terminal: null
  ghost_rand_prob: 0.6
  max_steps: 1000
  food_reward: 1.0
  collision_reward: 0.0

  view: egocentric # or planes, state
  view_radius: 3

model:
  hidden: [64, 64]
algo:
  gamma: 0.97 # with 1,000 moves to spare, a patient policy never sets out
  lr: 2.0e-3
  lr_final_share: 0.05
replay:
  max_steps: 16
stop:
  default_seconds: 40
