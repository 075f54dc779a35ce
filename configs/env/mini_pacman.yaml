# @package _global_
# `env` is the game, for every command. The rest is for training.
env:
  name: mini_pacman
  maze: null # a file of your own. A null here or below keeps the variant's own.
  agent: null # [row, column]
  agent_direction: null
  ghost: null
  ghost_direction: null
  food: null
  terminal: null
  ghost_rand_prob: 0.6
  max_steps: 100
  food_reward: 1.0
  collision_reward: 0.0

  view: planes # or egocentric, state
  view_radius: 3

model:
  hidden: [128, 128]
algo:
  gamma: 0.996 # waiting for the ghost to pass has to be cheap. Any cheaper, and it puts off the food for ever
  gae_lambda: 0.8
  lr: 4.0e-3
  lr_final_share: 0.05
  entropy: 0.1 # the quick route has a risk of 0.05, and it takes long to find one that is safer
  entropy_final_share: 0.005
safety:
  multiplier_max: 3.0 # any higher, and it gives up the food before it has learnt to wait for the ghost
replay:
  max_steps: 16
stop:
  default_seconds: 120
