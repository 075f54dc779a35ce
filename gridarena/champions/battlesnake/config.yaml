defaults:
- command
- _self_
seed: 0
run_dir: null
runner: batched
frame_stack: 1
init_from: null
env:
  name: battlesnake
  teams_count: 2
  team_snakes_count: 2
  size:
  - 9
  - 9
  min_food_count: 3
  food_spawn_interval: 50
  max_steps: null
  food_reward: -0.02
  approach_reward: 0.0
  death_reward: -1.0
  teammate_death_reward: -0.5
  kill_reward: 0.3
  win_reward: 1.0
  low_health_reward: -0.01
  view: egocentric
  view_radius: 3
  head_color: true
  hints: true
  territory: true
  three_actions: true
model:
  _target_: gridarena.models.MLP
  hidden:
  - 192
  - 128
algo:
  games: 512
  rollout: 16
  epochs: 1
  minibatch: 2048
  gamma: 0.995
  gae_lambda: 0.9
  clip: 0.2
  value_coeff: 0.5
  grad_clip: 0.5
  reward_scale: 1.0
  lr: 0.0025
  lr_final: 2.0e-05
  entropy: 0.015
  entropy_final: 0.002
  anneal_steps: 50000000
  policies: shared
  critic: independent
  team_credit: 0.0
  precision: auto
opponents:
  self_play: 0.7
  scripted: []
  past_policies: 3
  freeze_every_steps: 3000000
  blunders: 0.1
replay:
  fraction: 0.25
  snapshot_every: 4
  min_distance: 4
  max_distance: 20
  max_steps: 32
  pool_size: 2000
  retire_survived: 2
  retire_lost: 4
  files: []
safety:
  method: none
cluster:
  address: null
  code: []
  connect_seconds: 20.0
  patience_seconds: 300.0
  cpus: 1
  gpus: 0
  runners: 0
  learners: 0
  overlap: false
stop:
  seconds: null
  steps: 50000000
  default_seconds: 180.0
checkpoint:
  every_seconds: 60.0
  keep: 3
evaluation:
  opponents: null
  env:
    min_food_count: 3
    food_spawn_interval: 10
  games: 1000
  every_seconds: 180.0
  interim_games: 128
  sample: false
wandb:
  mode: disabled
  project: gridarena
  entity: null
  group: null
  name: null
  video_every_seconds: 300.0
curriculum: []
mirror: null
