# @package _global_
# Battlesnake by PPO as other libraries have it, with Adam, no symmetry and no failure replay. Speeds and methods are
# compared on this.
defaults:
  - override /opponents: blunderers

env:
  food_reward: 0.003
  approach_reward: null
  low_health_reward: 0.0
  kill_reward: 0.0
  teammate_death_reward: -0.2
  win_reward: 0.05
  territory: false
  three_actions: false
algo:
  optimizer: adam
  symmetric: false
  games: 512
  minibatch: 1024
  lr: 1.5e-3
  lr_final_share: 0.0133
  entropy: 0.01
  entropy_final_share: 0.2
replay:
  fraction: 0.0
  pool_size: 2000
  max_distance: 8
  max_steps: 14
