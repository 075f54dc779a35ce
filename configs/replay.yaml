defaults:
  - command
  - _self_

file: ??? # a replay that evaluate wrote
out: game.gif # or a .json file, for one turn as a position or a snapshot
turn: null # where the GIF ends, or the turn to write; null is the end, and -5 five turns before it
