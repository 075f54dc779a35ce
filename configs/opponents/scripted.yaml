defaults: [self_play, _self_]

self_play: 0.0
scripted: [greedy]
