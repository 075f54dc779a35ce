self_play: 0.0
scripted: []
players: ??? # what evaluate takes: runs, champion, scripted and python: players
past_policies: 0
blunders: 0.0
