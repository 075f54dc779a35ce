defaults:
- command
- _self_
run_dir: null
mirror: null
seed: 0
runner: batched
frame_stack: 1
init_from: champion:official_duel
env:
  name: official_battlesnake
  ruleset: standard
  map: standard
  width: 11
  height: 11
  num_snakes: 4
  minimum_food: 1
  food_spawn_chance: 15
  hazard_damage: 14
  shrink_every: 25
  max_steps: 1000
  timeout: 500
  food_reward: 0.0
  death_reward: -1.0
  win_reward: 1.0
  view: egocentric
  view_radius: 3
  territory: true
model:
  _target_: gridarena.models.MLP
  hidden:
  - 256
  - 256
algo:
  _target_: gridarena.training.algorithms.ppo.PPO
  options: {}
  epsilon: null
  games: 512
  rollout: 32
  epochs: 1
  minibatch: 2048
  gamma: 0.995
  gae_lambda: 0.9
  clip: 0.2
  value_coeff: 0.5
  grad_clip: 0.5
  reward_scale: 1.0
  normalise_observations: false
  normalise_returns: false
  lr: 0.0005
  lr_final_share: 0.015
  lr_final: null
  entropy: 0.02
  entropy_final_share: 0.2
  entropy_final: null
  anneal_steps: 20000000
  anneal_seconds: null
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
  self_play: 0.75
  scripted:
  - greedy
  players: []
  past_policies: 1
  freeze_every_steps: 4000000
  blunders: 0.02
  teammates: []
  teammate_share: 0.5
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
  steps: 20000000
  default_seconds: 180.0
checkpoint:
  every_seconds: 60.0
  keep: 3
evaluation:
  opponents: null
  env:
    max_steps: 5000
  games: 1000
  every_seconds: 300.0
  every_steps: null
  interim_games: 128
  sample: auto
wandb:
  mode: disabled
  project: gridarena
  entity: null
  group: null
  name: null
  video_every_seconds: 300.0
curriculum: []
env_mix: []
hooks: []
tensorboard: false
objective: eval/strength
provenance:
  format: 3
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
  choices:
    algo: ppo
    cluster: local
    env: official_battlesnake
    experiment: official_standard
    model: null
    opponents: null
    replay: default
    safety: none
    sweep: null
  auto_keys:
  - algo.anneal_seconds
  - algo.anneal_steps
  - algo.normalise_observations
  - algo.normalise_returns
  - algo.precision
  - algo.rollout
  - evaluation.games
  - evaluation.interim_games
  - evaluation.sample
  changes: []
