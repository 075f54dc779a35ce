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
  rank_reward: 0.5
  apple_reward: 0.15
  death_reward: -1.0
  view: egocentric
  view_radius: 3
  head_color: true
  hints: false
  territory: true
model:
  _target_: gridarena.models.MLP
  hidden:
  - 192
  - 128
algo:
  _target_: gridarena.training.algorithms.ppo.PPO
  options: {}
  epsilon: null
  games: 512
  rollout: 16
  epochs: 1
  minibatch: 6144
  gamma: 0.98
  gae_lambda: 0.8
  clip: 0.2
  value_coeff: 0.5
  grad_clip: 0.5
  reward_scale: 1.0
  lr: 0.003
  lr_final: 2.0e-05
  entropy: 0.01
  entropy_final: 0.001
  anneal_steps: 30000000
  entropy_anneal_steps: null
  policies: shared
  critic: independent
  team_credit: 0.0
  precision: auto
  optimizer: muon
  symmetric: true
  teacher: null
  imitation: 0.5
opponents:
  self_play: 0.85
  scripted: []
  players: []
  past_policies: 2
  freeze_every_steps: 2000000
  blunders: 0.02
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
  steps: 30000000
  default_seconds: 120.0
checkpoint:
  every_seconds: 60.0
  keep: 3
evaluation:
  opponents: null
  env:
    apple_reward: 0.0
    death_reward: 0.0
    rank_reward: 1.0
  games: 1000
  every_seconds: null
  every_steps: null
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
