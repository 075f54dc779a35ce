# The Ray cluster that this machine is a node of.
defaults: [local, _self_]

address: auto
