defaults:
  - command
  - _self_

runs: [] # folders of runs or of evaluations, or a multirun's or a sweep's; or give them as plain arguments
group_by: [] # keys of the config, such as algo.lr or algo; for runs, [] is all in which they differ, but for the seed
names: [] # for the groups, in their order
metrics: [] # each gets a panel: any of metrics.jsonl, or of an evaluation's figures. [] is eval/strength, or the win rate or return
x: steps # or seconds; for evaluations, a setting such as env.size
points: 100 # the most of a curve
out: figures
