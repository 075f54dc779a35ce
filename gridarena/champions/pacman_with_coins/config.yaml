defaults:
- command
- _self_
seed: 0
run_dir: null
runner: batched
frame_stack: 1
init_from: null
env:
  name: pacman_with_coins
  maze:
  - '###################'
  - '#...#.........#...#'
  - '#.#.#.#######.#.#.#'
  - '#.................#'
  - '#.#.#.#######.#.#.#'
  - '#.#.............#.#'
  - '#.####.##.##.####.#'
  - '#......##.##......#'
  - '#.####.#####.####.#'
  - '#.#.............#.#'
  - '#.#.#.#######.#.#.#'
  - '#.................#'
  - '#.#.#.#######.#.#.#'
  - '#...#.........#...#'
  - '###################'
  agent:
  - 7
  - 1
  agent_direction: right
  ghost:
  - 7
  - 12
  ghost_direction: up
  terminal:
  - 7
  - 9
  ghost_rand_prob: 0.6
  max_steps: 1000
  collision_reward: 0.0
  view_radius: 3
  coin_reward: 1.0
  view: egocentric
model:
  _target_: gridarena.models.MLP
  hidden:
  - 64
  - 64
algo:
  games: 256
  rollout: 32
  epochs: 2
  minibatch: 1024
  gamma: 0.99
  gae_lambda: 0.95
  clip: 0.2
  value_coeff: 0.5
  grad_clip: 0.5
  reward_scale: 0.1
  lr: 0.002
  lr_final: 0.0001
  entropy: 0.01
  entropy_final: 0.002
  anneal_steps: 2500000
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
  max_steps: 16
  pool_size: 2000
  retire_survived: 2
  retire_lost: 4
  files: []
safety:
  method: shield
  bound: 0.0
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
  steps: 2500000
  default_seconds: 40.0
checkpoint:
  every_seconds: 60.0
  keep: 3
evaluation:
  opponents: null
  env: {}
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
