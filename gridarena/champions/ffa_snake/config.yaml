defaults:
- command
- _self_
seed: 0
run_dir: null
runner: batched
frame_stack: 1
init_from: null
env:
  name: ffa_snake
  num_players: 4
  width: 10
  height: 10
  num_apples: 3
  max_turns: 100
  rank_reward: 1.0
  apple_reward: 0.1
  death_reward: -0.5
  view: egocentric
  view_radius: 3
  head_color: true
  hints: true
model:
  _target_: gridarena.models.MLP
  hidden:
  - 128
  - 128
algo:
  games: 512
  rollout: 16
  epochs: 1
  minibatch: 1024
  gamma: 0.97
  gae_lambda: 0.8
  clip: 0.2
  value_coeff: 0.5
  grad_clip: 0.5
  reward_scale: 1.0
  lr: 0.003
  lr_final: 0.0001
  entropy: 0.02
  entropy_final: 0.003
  anneal_steps: 8000000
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
  fraction: 0.0
  snapshot_every: 2
  min_distance: 2
  max_distance: 8
  max_steps: 14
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
  steps: 8000000
  default_seconds: 120.0
checkpoint:
  every_seconds: 60.0
  keep: 3
evaluation:
  opponents: null
  env:
    apple_reward: 0.0
    death_reward: 0.0
  games: 1000
  every_seconds: null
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
