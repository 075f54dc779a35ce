# Optuna proposes the trials, and ASHA stops those that lag behind.
space:
  algo.lr: {log_uniform: [3.0e-4, 6.0e-3]}
  algo.entropy: {log_uniform: [0.001, 0.05]}
  algo.gae_lambda: {uniform: [0.7, 0.98]}
  algo.epochs: {integer: [1, 3]}
  model:
    hidden: [[64, 64], [128, 128], [256, 128]]
search: optuna # or random, or grid
trials: 24
objective: eval/strength # any eval/ figure
mode: max
reports: 4 # a trial is judged this many times, at even shares of its budget
asha: # at report `grace`, and at that times `reduction` and so on, the best 1 in `reduction` go on
  grace: 1
  reduction: 2
side_by_side: null # as many as the cluster holds
