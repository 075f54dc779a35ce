# @package _global_
# Self-play, with features that say how the board is divided. No scripted player is trained against.
env:
  view_radius: 3
  territory: true
  three_actions: true
  win_reward: 0.5
opponents:
  self_play: 0.7
  past_policies: 2
  freeze_every_steps: 2_000_000
  blunders: 0.1
model:
  hidden: [192, 128]
algo:
  games: 1024
  minibatch: 2048
  gamma: 0.99
  gae_lambda: 0.85
  lr_final: 5.0e-5
  anneal_steps: 42_000_000
replay:
  fraction: 0.2
  snapshot_every: 4
  min_distance: 4
  max_distance: 20
  max_steps: 32
cluster:
  cpus: 1
stop:
  steps: 42_000_000
evaluation:
  every_seconds: 180
