defaults:
  - command
  - _self_

files: [] # records, or folders of them; or give them as plain arguments
out: reports/imported # it gets replays/ and report.html
player: null # a policy whose probabilities and values the viewer shows for every snake
