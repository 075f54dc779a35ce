# @package _global_
# Self-play, with features that say how the board is divided. No scripted player is trained against.
defaults: [battlesnake_plain, _self_]

env:
  view_radius: 3
  territory: true
  three_actions: true
  food_spawn_interval: 50 # copies that shun food leave plenty; other players do not
  food_reward: -0.02 # length wins nothing here, and takes up room
  approach_reward: 0.0
  win_reward: 1.0
  kill_reward: 0.3
  teammate_death_reward: -0.5
  low_health_reward: -0.01
opponents:
  self_play: 0.7
  past_policies: 3
  freeze_every_steps: 3_000_000
  blunders: 0.1
model:
  hidden: [192, 128]
algo:
  minibatch: 2048
  gamma: 0.995
  lr: 2.5e-3
  lr_final_share: 0.008
  entropy: 0.015
  entropy_final_share: 0.133
replay:
  fraction: 0.25
  snapshot_every: 4
  min_distance: 4
  max_distance: 20
  max_steps: 32
cluster:
  learners: 1
  cpus: 1
stop:
  steps: 50_000_000
evaluation:
  env: {min_food_count: 3, food_spawn_interval: 10}
  every_seconds: 180
