defaults:
  - command
  - _self_
  - env: null

env: {} # without env=<name>, the first policy's game, changed by any env.<option> given
safety:
  bound: null # also find the best return within this probability of a collision
players: [random] # run or policy folders, to get their exact return and risk
sample: null # true draws a policy's actions as in training, false takes the likeliest; null does as its run did
shield: true # false takes a policy's shield away
out: null # a folder for solution.json
