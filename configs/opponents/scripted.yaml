self_play: 0.0
scripted: [greedy]
past_policies: 0
blunders: 0.0
