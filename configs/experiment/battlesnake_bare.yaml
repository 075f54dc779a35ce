# @package _global_
# No look-ahead among the inputs. The teacher, from battlesnake_strong, has some. Neither trains against a scripted player.
defaults:
  - override /opponents: self_play

env:
  hints: false
  food_spawn_interval: 20 # copies that shun food leave plenty; other players do not
  food_reward: -0.02
  win_reward: 1.0
model:
  hidden: [256, 192]
algo:
  teacher: champion:battlesnake
  minibatch: 4096
  gamma: 0.99
  gae_lambda: 0.8
  lr: 3.5e-3
  entropy: 0.003
  entropy_final_share: 0.167
replay:
  fraction: 0.25
  snapshot_every: 4
  min_distance: 4
cluster:
  learners: 1
  cpus: 1
stop:
  steps: 25_000_000
evaluation:
  env: {food_spawn_interval: 10}
  every_seconds: null
