# @package _global_
opponents:
  self_play: 0.8
  past_policies: 3
  freeze_every_steps: 2_000_000
  blunders: 0.02
model:
  hidden: [128, 128]
algo:
  games: 256
  rollout: 32
  epochs: 1
  minibatch: 1024
  gamma: 0.995
  gae_lambda: 0.9
  lr: 1.5e-3
  lr_final: {at_most: 2.0e-5}
  entropy: 0.01
  entropy_final: {at_most: 0.002}
  anneal_steps: 15_000_000
