defaults:
  - command
  - _self_

runs: [] # run folders, or a multirun's or a sweep's; or give them as plain arguments
group_by: [] # keys of the config, such as algo.lr or algo; [] is all in which the runs differ, but for the seed
names: [] # for the groups, in their order
metrics: [eval/strength] # any of metrics.jsonl; each gets a panel
x: steps # or seconds
points: 100 # the most of a curve
out: figures
