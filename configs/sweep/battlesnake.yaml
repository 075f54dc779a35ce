# Around the default recipe. With stop.seconds and a core for each trial, it compares them at equal seconds.
space:
  algo.lr: {log_uniform: [1.5e-3, 9.0e-3]}
  algo.entropy: {log_uniform: [0.0015, 0.015]}
  algo.gae_lambda: {uniform: [0.75, 0.96]}
  algo.minibatch: [2048, 4096, 8192]
  model.hidden: [[64, 64], [128, 64], [128, 128]]
search: optuna
trials: 20
