# A grid: every combination is one trial.
space:
  algo.lr: [5.0e-4, 1.0e-3, 2.5e-3, 5.0e-3]
  algo.entropy: [0.003, 0.01]
