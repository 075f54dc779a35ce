# @package _global_
# The defaults, for longer and with no look-ahead among the inputs. Unlike battlesnake_bare, it has no teacher.
env:
  hints: false
  food_spawn_interval: 20 # copies that shun food leave plenty; other players do not
  food_reward: -0.05
opponents:
  self_play: 0.8
  past_policies: 2
  freeze_every_steps: 3_000_000
  blunders: 0.3
model:
  hidden: [256, 192]
algo:
  minibatch: 6144
  gamma: 0.985
  gae_lambda: 0.8
  lr: 3.5e-3
  entropy: 0.015
  entropy_final_share: 0.133
replay:
  snapshot_every: 4
  min_distance: 4
cluster:
  learners: 1
  cpus: 1
stop:
  steps: 64_000_000
evaluation:
  env: {food_spawn_interval: 10}
  every_seconds: null
