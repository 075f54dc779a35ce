# @package _global_
# The champion of four snakes on 11x11. It begins as the champion of duels.
defaults: [official_duel, _self_]

init_from: champion:official_duel
env:
  num_snakes: 4
algo:
  lr: 5.0e-4
opponents:
  freeze_every_steps: 4_000_000
stop:
  steps: 20_000_000
