seed: 0
run_dir: run
runner: batched
frame_stack: 2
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
  food_reward: 0.01
  approach_reward: null
  death_reward: -1.0
  teammate_death_reward: -0.2
  kill_reward: 0.0
  win_reward: 0.2
  view: egocentric
  view_radius: 2
  head_color: true
  hints: true
model:
  _target_: gridarena.models.MLP
  hidden:
  - 8
algo:
  games: 4
  rollout: 16
  epochs: 2
  minibatch: 64
  gamma: 0.98
  gae_lambda: 0.8
  clip: 0.2
  value_coeff: 0.5
  grad_clip: 0.5
  reward_scale: 1.0
  lr: 0.02
  lr_final: 0.0001
  entropy: 0.01
  entropy_final: 0.002
  anneal_steps: 6000000
  policies: shared
  critic: independent
  team_credit: 1.0
opponents:
  self_play: 0.3
  scripted:
  - greedy
  past_policies: 1
  freeze_every_steps: 200000
  blunders: 0.0
replay:
  fraction: 0.25
  snapshot_every: 2
  min_distance: 2
  max_distance: 8
  max_steps: 14
  pool_size: 8
  retire_survived: 2
  retire_lost: 4
safety:
  method: none
cluster:
  cpus: 1
  gpus: 0
stop:
  seconds: null
  steps: 1500
  default_seconds: 180.0
checkpoint:
  every_seconds: 60.0
  keep: 1
evaluation:
  opponents: null
  env: {}
  games: 0
  every_seconds: null
  interim_games: 128
wandb:
  mode: disabled
  project: gridarena
  entity: null
  group: null
provenance:
  format: 1
  commit: 79f7051f898c374636c4acf2004a13f11b959c35-dirty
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
