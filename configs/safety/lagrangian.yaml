method: lagrangian
budget: 0.05 # for an episode's mean cost
multiplier_lr: auto # per iteration and unit of cost over the budget
multiplier_rise: auto # the most that it rises in an iteration, or null. auto paces both by the length of the run
multiplier_max: 100.0
