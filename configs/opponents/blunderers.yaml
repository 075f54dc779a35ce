# Copies that are not symmetric agree on who gives way, and then run into anyone else. These cure that.
self_play: 0.15
scripted: []
past_policies: 2
blunders: 0.8
