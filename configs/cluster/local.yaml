address: null # a Ray head's host:port, or auto; null starts a private Ray on this machine
learners: auto # each plays algo.games games, and they average their gradients. auto is one a core, up to 8
runners: 0 # for a slow env: processes that play algo.games games each, in the Learners' place
overlap: false # true lets the runners play the next rollout during an update
cpus: null # torch threads of a Learner or a trial. null is 1, or up to 4 for a large network where cores are spare
gpus: 0 # 1 puts each Learner, or each trial, on a GPU
code: [] # your own modules and packages to send along, besides those that a _target_ names
connect_seconds: 20 # for the cluster to answer
patience_seconds: 300 # for resources to turn up, and for a silent worker
