# @package _global_
# The league against plain self-play, at equal seconds: run it with opponents=self_play and with opponents=league.
defaults: [battlesnake_plain, ablation, _self_]

algo:
  anneal_steps: 4_000_000 # about what the league makes in that time; self-play makes 6 million
stop:
  seconds: 60
