# @package _global_
env:
  food_reward: -0.06 # length wins nothing here, and takes up room
  approach_reward: 0.0
  low_health_reward: -0.02
  kill_reward: 0.5
  teammate_death_reward: -0.3
  win_reward: 0.5
opponents: # copies that blunder teach it not to count on a rival's good sense
  self_play: 0.35
  past_policies: 2
  blunders: 0.8
model:
  hidden: [128, 128]
algo:
  optimizer: muon
  symmetric: true
  games: 512
  rollout: 16
  epochs: 1 # new games are cheaper than a second pass over the old
  minibatch: 3072
  gamma: 0.98
  gae_lambda: 0.9
  lr: 3.0e-3
  lr_final: {at_most: 2.0e-5}
  entropy: 0.005
  entropy_final: {at_most: 0.0005}
  anneal_steps: 20_000_000
replay:
  fraction: 0.5
  pool_size: 8000
  max_distance: 20
  max_steps: 32
