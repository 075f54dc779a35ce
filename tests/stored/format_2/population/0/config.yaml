defaults:
- command
- _self_
seed: 0
run_dir: /tmp/stored/population/0
runner: batched
frame_stack: 1
init_from: null
env:
  name: battlesnake
  teams_count: 2
  team_snakes_count: 2
  size:
  - 6
  - 6
  min_food_count: 3
  food_spawn_interval: 10
  max_steps: null
  food_reward: -0.06
  approach_reward: 0.0
  death_reward: -1.0
  teammate_death_reward: -0.3
  kill_reward: 0.5
  win_reward: 0.5
  low_health_reward: -0.02
  view: egocentric
  view_radius: 2
  head_color: true
  hints: true
  territory: false
  three_actions: false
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
  epochs: 1
  minibatch: 64
  gamma: 0.98
  gae_lambda: 0.8846886733714707
  clip: 0.2
  value_coeff: 0.5
  grad_clip: 0.5
  reward_scale: 1.0
  lr: 0.004845435376023042
  lr_final: 2.0e-05
  entropy: 0.008818297278805828
  entropy_final: 0.0005
  anneal_steps: 20000000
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
  self_play: 0.35
  scripted: []
  players: []
  past_policies: 2
  freeze_every_steps: 200000
  blunders: 0.8
replay:
  fraction: 0.5
  snapshot_every: 2
  min_distance: 2
  max_distance: 20
  max_steps: 32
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
  steps: 3000
  default_seconds: 180.0
checkpoint:
  every_seconds: 60.0
  keep: 1
evaluation:
  opponents: null
  env: {}
  games: 0
  every_seconds: 1000000000.0
  every_steps: null
  interim_games: 2
  sample: false
wandb:
  mode: disabled
  project: gridarena
  entity: null
  group: population
  name: population-0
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
