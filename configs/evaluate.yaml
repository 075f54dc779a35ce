defaults:
  - command
  - _self_
  - env: null

players: ??? # run folders, policy folders or scripted players: [runs/a,flood_fill]
env: {} # without env=<name>, the first policy's game, changed by any env.<option> given
games: 1000
seed: 0
sample: false # true draws a policy's actions as in training; false takes the likeliest
shield: true # false takes a policy's shield away
gif: true
out: null # reports/<time>
