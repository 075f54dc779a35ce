defaults:
  - command
  - _self_
  - env: battlesnake
  - algo: ppo
  - opponents: self_play
  - replay: default
  - cluster: local
  - optional tuning: ${env} # the game's own model and PPO settings
  - model: null
  - experiment: null

seed: 0
run_dir: null # runs/<game>-<time>. An existing run is resumed.
runner: batched # or pettingzoo
frame_stack: 1
init_from: null # a run or policy folder to take the first weights from

stop: # whichever comes first
  seconds: null # of training
  steps: null # agent steps
  default_seconds: 180 # applies when neither is given

checkpoint:
  every_seconds: 60
  keep: 3

evaluation: # against scripted players
  opponents: null # all of the game's
  env: {} # options that differ from training; the saved policy names this game as its own
  games: 1000 # against each, at the end; 0 for none
  every_seconds: 60 # for the logs and for best/; null for never
  interim_games: 128

wandb:
  mode: offline # or online, disabled
  project: gridarena
  entity: null
  group: null
