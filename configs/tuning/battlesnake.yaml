# @package _global_
env: # staying alive is what wins; larger rewards for food and kills teach the snakes to take risks for them
  food_reward: 0.003
  kill_reward: 0.0
  teammate_death_reward: -0.2
  win_reward: 0.05
# Copies of one policy learn to give way to each other, and then run into anyone who does not. So most games
# are against recent copies that blunder.
opponents:
  self_play: 0.15
  past_policies: 2
  blunders: 0.8
model:
  hidden: [128, 128]
algo:
  games: 512
  rollout: 16
  epochs: 1 # new games are cheaper than a second pass over the old
  gamma: 0.98
  gae_lambda: 0.9
  lr: 1.5e-3
  lr_final: {at_most: 2.0e-5}
  entropy: 0.01
  entropy_final: {at_most: 0.002}
  anneal_steps: 15_000_000
