defaults:
  - command
  - _self_
  - env: official_battlesnake # the board to warm up on; each game brings its own rules

player: engine # any that evaluate takes. Without @nodes or @ms, a search takes all the time that it has
host: 127.0.0.1 # 0.0.0.0 lets other machines in
port: 8000 # 0 takes a free one
out: games # where games are recorded; null for nowhere
out_megabytes: 2048 # recording stops when the records in that folder, earlier ones included, reach this size
margin: 0.12 # the share of a game's timeout that is kept in hand, beside the measured latency
think_seconds: 1 # the most that a move takes, whatever timeout a request names
stall_seconds: 10 # a connection is dropped if its request takes longer than this plus think_seconds
forget_seconds: 120 # a game that has been silent this long is dropped
looks:
  author: null # your name on play.battlesnake.com
  color: "#2fbfe8"
  head: default
  tail: default
