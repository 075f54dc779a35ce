# @package _global_
# battlesnake_plain, with enough games to keep one large GPU busy.
defaults: [battlesnake_plain, _self_]

opponents:
  freeze_every_steps: 12_000_000
algo:
  games: 32768
  minibatch: 32768
cluster:
  gpus: 1
stop:
  steps: 300_000_000
