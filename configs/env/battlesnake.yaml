# @package _global_
# `env` is what trains. The other commands play it with the changes under `evaluation.env`, and read nothing else here.
env:
  name: battlesnake
  teams_count: 2
  team_snakes_count: 2
  size: [9, 9]
  min_food_count: 3
  food_spawn_interval: 10
  max_steps: null

  food_reward: -0.06 # length wins nothing here, and takes up room
  approach_reward: 0.0
  death_reward: -1.0
  teammate_death_reward: -0.3
  kill_reward: 0.5
  win_reward: 0.5
  low_health_reward: -0.02 # for each turn begun with less than 25 health

  view: egocentric # or planes, colors
  view_radius: 4
  head_color: true
  hints: true
  territory: null # true wherever there are hints and heads to see
  three_actions: true

evaluation:
  env: # the game's own rewards, under which a policy is judged and saved
    food_reward: 0.1
    approach_reward: null # food_reward / (width + height)
    teammate_death_reward: -1.0
    kill_reward: 1.0
    win_reward: 1.0
    low_health_reward: 0.0

opponents: # a copy that blunders teaches it not to count on a rival's good sense. More such games make it exploitable
  self_play: 0.7
  past_policies: 1
  blunders: 0.8
model:
  hidden: [128, 128]
algo:
  optimizer: muon
  symmetric: true
  rollout: 16
  epochs: 1 # new games are cheaper than a second pass over the old
  gamma: 0.98
  gae_lambda: 0.9
  lr: 3.0e-3
  lr_final_share: 0.007
  entropy: 0.005
  entropy_final_share: 0.1
replay:
  fraction: 0.5
  pool_size: 8000
  max_distance: 20
  max_steps: 32
