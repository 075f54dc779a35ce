# @package _global_
# `env` is what trains. The other commands play it with the changes under `evaluation.env`, and read nothing else here.
env:
  name: solo_snake
  width: 20
  height: 15
  tail_is_solid: true
  start_length: 3
  hunger_per_length: 100
  hunger_per_cell: 4 # cuts circling short

  step_reward: -0.01
  food_reward: 10.0
  crash_reward: -50.0
  win_reward: 100.0

  view: egocentric # or board
  view_radius: 4
  body_order: relative # or inverse
  head_channel: false
  tail_channel: false
  features: true
  hints: true
  bearings: false

evaluation:
  env: # the game's own rules, under which a policy is judged and saved
    hunger_per_cell: null
    start_length: 3 # also when training starts from longer snakes
  games: 200
  interim_games: 16
  sample: true # the likeliest action can circle for ever, in too few games for those to show it

model:
  hidden: [128, 128]
algo:
  rollout: 64
  gamma: 0.997
  reward_scale: 0.1
  lr: 2.0e-3
  lr_final_share: 0.05
  entropy_final_share: 0.1
replay:
  fraction: 0.25
  snapshot_every: 8
  min_distance: 10
  max_distance: 50
  max_steps: 100
