# The learner holds every seat.
self_play: 1.0
scripted: []
past_policies: 0
blunders: 0.0
