defaults:
- command
- _self_
seed: 0
run_dir: null
runner: batched
frame_stack: 1
init_from: null
env:
  name: solo_snake
  width: 10
  height: 10
  tail_is_solid: true
  start_length: 3
  hunger_per_length: 100
  hunger_per_cell: 4
  step_reward: -0.01
  food_reward: 10.0
  crash_reward: -800.0
  win_reward: 100.0
  view: egocentric
  view_radius: 3
  body_order: relative
  head_channel: false
  tail_channel: false
  features: true
  hints: true
  bearings: true
model:
  _target_: gridarena.models.MLP
  hidden:
  - 128
  - 128
algo:
  games: 512
  rollout: 32
  epochs: 1
  minibatch: 1024
  gamma: 0.999
  gae_lambda: 0.95
  clip: 0.2
  value_coeff: 0.5
  grad_clip: 0.5
  reward_scale: 0.015
  lr: 0.002
  lr_final: 2.0e-05
  entropy: 0.01
  entropy_final: 0.001
  anneal_steps: 20000000
  policies: shared
  critic: independent
  team_credit: 0.0
  precision: auto
opponents:
  self_play: 1.0
  scripted: []
  past_policies: 0
  freeze_every_steps: 200000
  blunders: 0.0
replay:
  fraction: 0.25
  snapshot_every: 8
  min_distance: 10
  max_distance: 50
  max_steps: 100
  pool_size: 2000
  retire_survived: 24
  retire_lost: 24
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
  steps: 20000000
  default_seconds: 180.0
checkpoint:
  every_seconds: 60.0
  keep: 3
evaluation:
  opponents: []
  env:
    hunger_per_cell: null
    start_length: 3
    crash_reward: -50.0
  games: 1000
  every_seconds: null
  interim_games: 16
  sample: true
wandb:
  mode: disabled
  project: gridarena
  entity: null
  group: null
  name: null
  video_every_seconds: 300.0
curriculum:
- until_steps: 1000000
  env:
    width: 6
    height: 6
    crash_reward: -100.0
- until_steps: 2500000
  env:
    width: 8
    height: 8
    crash_reward: -400.0
mirror: null
