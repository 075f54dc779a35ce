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
  width: 20
  height: 15
  tail_is_solid: true
  start_length: 3
  hunger_per_length: 100
  hunger_per_cell: 4
  step_reward: -0.01
  food_reward: 10.0
  crash_reward: -2500.0
  win_reward: 100.0
  view: egocentric
  view_radius: 4
  body_order: relative
  head_channel: false
  tail_channel: false
  features: true
  hints: false
  bearings: true
model:
  _target_: gridarena.models.MLP
  hidden:
  - 128
  - 128
algo:
  _target_: gridarena.training.algorithms.ppo.PPO
  options: {}
  epsilon: null
  games: 512
  rollout: 32
  epochs: 1
  minibatch: 3072
  gamma: 0.999
  gae_lambda: 0.95
  clip: 0.2
  value_coeff: 0.5
  grad_clip: 0.5
  reward_scale: 0.008
  lr: 0.002
  lr_final: 2.0e-05
  entropy: 0.01
  entropy_final: 0.0003
  anneal_steps: 75000000
  entropy_anneal_steps: null
  policies: shared
  critic: independent
  team_credit: 0.0
  precision: auto
  optimizer: muon
  symmetric: false
  teacher: null
  imitation: 0.5
opponents:
  self_play: 1.0
  scripted: []
  players: []
  past_policies: 0
  freeze_every_steps: 200000
  blunders: 0.0
replay:
  fraction: 0.35
  snapshot_every: 10
  min_distance: 10
  max_distance: 120
  max_steps: 170
  pool_size: 500
  retire_survived: 300
  retire_lost: 50
  files: []
  from: null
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
  learners: 1
  overlap: false
stop:
  seconds: null
  steps: 75000000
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
  every_steps: null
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
    height: 5
    crash_reward: -100.0
- until_steps: 3000000
  env:
    width: 10
    height: 7
    crash_reward: -400.0
- until_steps: 8000000
  env:
    width: 14
    height: 11
    crash_reward: -800.0
- until_steps: 35000000
  env:
    crash_reward: -800.0
mirror: null
hooks: []
tensorboard: false
objective: eval/strength
provenance:
  format: 2
  commit: null
  versions:
    python: 3.11.7
    gridarena: 0.1.0
    ray: 2.61.0
    torch: 2.13.0+cpu
    numba: 0.68.1
    numpy: 2.4.6
    gymnasium: 1.2.2
    pettingzoo: 1.28.0
    supersuit: 3.11.0
    wandb: 0.32.0
