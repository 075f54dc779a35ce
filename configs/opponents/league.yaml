defaults: [self_play, _self_]

self_play: 0.5
scripted: [greedy]
past_policies: 6
