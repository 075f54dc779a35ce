method: shield
bound: 0.0 # on the probability of any collision in an episode
