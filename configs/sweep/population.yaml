# Population-based training: after each report, the worst trials go on from the best, with values near theirs.
space:
  algo.lr: {log_uniform: [1.0e-4, 1.0e-2]}
  algo.entropy: {log_uniform: [0.001, 0.1]}
  algo.gae_lambda: {uniform: [0.6, 0.98]}
search: random
trials: 8 # the population
reports: 5
pbt:
  quantile: 0.25 # the share that is replaced, and the share that they are replaced from
  resample: 0.25 # the chance that a value is drawn anew, and not moved a step
