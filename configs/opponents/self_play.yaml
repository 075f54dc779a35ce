self_play: 1.0 # the share of games in which the learner holds every seat
scripted: [] # the other games are against these,
past_policies: 0 # and against this many frozen copies of the learner
freeze_every_steps: 500_000
