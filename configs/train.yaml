defaults:
  - command
  - _self_
  - algo: ppo
  - replay: default
  - safety: none
  - cluster: local
  - env: battlesnake # the game's file overrides this one and the groups above; the groups below override it
  - model: null
  - opponents: null
  - experiment: null
  - sweep: null

seed: 0
run_dir: null # runs/<game>-<time>. An existing run is resumed.
runner: batched # or pettingzoo
frame_stack: 1
init_from: null # a run or policy folder to take the first weights from
mirror: null # a folder or URI, such as s3://bucket/run, that keeps a copy of the run to resume from
curriculum: [] # stages to begin with: [{until_steps: 1000000, env: {width: 6, height: 6}}, ...]
env_mix: [] # changes to env, all played in one run: [{}, {size: [7, 7]}, {size: [13, 13], teams_count: 3}]
hooks: [] # your own reward shaping, metrics and callbacks: [{_target_: my.Hook, option: 1}, ...]
tensorboard: false # true also logs the metrics to <run_dir>/tensorboard
objective: eval/strength # the metric that a job of a multirun returns, for Hydra's sweepers

opponents:
  self_play: 1.0 # the share of games in which the learner holds every seat
  scripted: [] # the other games are against these,
  players: [] # against any that evaluate takes,
  past_policies: 0 # and against this many frozen copies of the learner
  freeze_every_steps: 200_000
  blunders: 0.0 # the share of a frozen copy's moves that are random; under algo=expert_iteration, of all moves
  teammates: [] # any that evaluate takes, and `past` for frozen copies. One of them has all seats of a team but one
  teammate_share: 0.5 # in this share of the games

stop: # whichever comes first
  seconds: null # of training
  steps: null # agent steps
  default_seconds: 180 # applies when neither is given

checkpoint:
  every_seconds: 60
  keep: 3

evaluation:
  opponents: null # any that evaluate takes; null is all of the game's scripted players
  env: {} # options that differ from training; the saved policy names this game as its own
  games: auto # against each, at the end; 0 for none. auto is 1000, or fewer for an env in Python with long episodes
  every_seconds: 60 # for the logs and for best/; null for never. One that takes over 15 s puts the next off
  every_steps: null # takes its place, so that the curves of all runs have their points at the same steps
  interim_games: auto # 128, or likewise fewer
  sample: auto # true draws the policy's actions as in training, false takes the likeliest, auto tries both

wandb:
  mode: offline # or online, disabled
  project: gridarena
  entity: null
  group: null # a multirun's or a sweep's folder
  name: null # the run's folder
  video_every_seconds: 300 # of training, and at the end; null for never
