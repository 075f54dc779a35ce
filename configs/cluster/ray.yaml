# The Ray cluster that this machine is a node of, with runners for a slow env.
# For a Learner on each of its cores, cluster.address=auto is enough.
defaults: [local, _self_]

address: auto
runners: 4
overlap: true
