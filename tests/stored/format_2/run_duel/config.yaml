defaults:
- command
- _self_
seed: 0
run_dir: run_duel
runner: pettingzoo
frame_stack: 1
init_from: null
env:
  _target_: tests.custom.envs.Duel
model:
  _target_: gridarena.models.MLP
  hidden:
  - 4
algo:
  _target_: gridarena.training.algorithms.ppo.PPO
  options: {}
  epsilon: null
  games: 4
  rollout: 8
  epochs: 2
  minibatch: 64
  gamma: 0.99
  gae_lambda: 0.95
  clip: 0.2
  value_coeff: 0.5
  grad_clip: 0.5
  reward_scale: 1.0
  lr: 0.001
  lr_final: 0.0001
  entropy: 0.01
  entropy_final: 0.002
  anneal_steps: 10000000
  entropy_anneal_steps: null
  policies: shared
  critic: independent
  team_credit: 0.0
  precision: auto
  optimizer: adam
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
  fraction: 0.0
  snapshot_every: 2
  min_distance: 2
  max_distance: 8
  max_steps: 14
  pool_size: 4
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
  steps: 200
  default_seconds: 180.0
checkpoint:
  every_seconds: 60.0
  keep: 1
evaluation:
  opponents: null
  env: {}
  games: 0
  every_seconds: 60.0
  every_steps: null
  interim_games: 2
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
  commit: f61b5db14e8023315bb8ccb728b994496d2e23cd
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
