# A key that the game's file in env/ sets under `replay` has its value there, unless you change it in a copy of this file.
fraction: 0.0 # the share of the games that start from the pool of failures
snapshot_every: 2 # moves
min_distance: 2 # a replay starts between this many moves before the failure
max_distance: 8 # and this many
max_steps: 14 # a replay that lasts this long has survived
pool_size: 2000
retire_survived: 2 # a failure leaves the pool after this many survivals in a row,
retire_lost: 4 # or after this many losses without any survival
files: [] # replays, or folders of them, whose failures the pool starts with; path:turn starts from that turn
from: null # the name of a player in those files, to practise only its failures
