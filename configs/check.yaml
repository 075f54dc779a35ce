defaults:
  - command
  - _self_
  - env: custom

turns: 1000 # of random play; the game in progress is then played out
seed: 0
