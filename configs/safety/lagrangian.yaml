method: lagrangian
budget: 0.05 # for an episode's mean cost
margin: 0.5 # it aims this share below the budget, since the cost swings about its aim
multiplier_lr: auto # per iteration and unit of cost over that aim
multiplier_rise: auto # the most that it rises in an iteration, or null. auto paces both by the length of the run
multiplier_max: 100.0
