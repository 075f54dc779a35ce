# @package _global_
# The default game and network, with enough games to keep one large GPU busy.
defaults: [battlesnake_plain, _self_]

opponents:
  freeze_every_steps: 12_000_000
algo:
  games: 32768
  minibatch: 32768
  anneal_steps: 300_000_000
cluster:
  gpus: 1
stop:
  steps: 300_000_000
