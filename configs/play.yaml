defaults:
  - command
  - _self_
  - env: null

# One a team: human, run folders, policy folders or scripted players. Without human, you watch.
# Seats that are left over go to the others in turn, or to the game's champion, or to its strongest scripted player.
players: [human]
env: {} # without env=<name>, the first policy's game, changed by any env.<option> given
fps: 5 # turns a second
seed: null
