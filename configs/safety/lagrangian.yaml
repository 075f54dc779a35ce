method: lagrangian
budget: 0.05 # for an episode's mean cost
multiplier_lr: 0.1 # per iteration and unit of cost over the budget
multiplier_max: 100.0
multiplier_rise: null # the most that it rises in an iteration
