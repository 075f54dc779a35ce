self_play: 0.3
scripted: [greedy]
past_policies: 6
blunders: 0.0
