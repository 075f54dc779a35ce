# @package _global_
# `env` is the game, for every command. The rest is for training.
env:
  name: official_battlesnake
  ruleset: standard # or solo, wrapped, royale, constrictor, wrapped_constrictor
  map: standard # or empty, royale
  width: 11
  height: 11
  num_snakes: 2
  minimum_food: 1
  food_spawn_chance: 15
  hazard_damage: 14
  shrink_every: 25
  max_steps: 5000
  timeout: 500 # milliseconds, for players that are servers

  food_reward: 0.0
  death_reward: -1.0
  win_reward: 1.0

  view: egocentric # or board
  view_radius: 4
  territory: true

opponents:
  self_play: 0.8
  past_policies: 3
  freeze_every_steps: 2_000_000
  blunders: 0.02
model:
  hidden: [128, 128]
algo:
  epochs: 1
  gamma: 0.995
  gae_lambda: 0.9
  lr: 1.5e-3
  lr_final_share: 0.015
