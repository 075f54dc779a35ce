# Copies of one policy learn to give way to each other, and then run into anyone who does not. These cure that.
self_play: 0.15
scripted: []
past_policies: 2
blunders: 0.8
