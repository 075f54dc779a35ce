# For experiment=battlesnake_strong: how scarce food is, the price of hunger, and the learning rate.
space:
  env.food_spawn_interval: [10, 50]
  env.low_health_reward: [-0.01, -0.04]
  algo.lr: [1.0e-3, 2.5e-3]
