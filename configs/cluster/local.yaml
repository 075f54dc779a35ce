address: null # a Ray head's host:port, or auto; null starts a private Ray on this machine
runners: 0 # processes that each play algo.games games; 0 plays them in this one
learners: 0 # processes that share each update; 0 learns in this one
overlap: false # true lets the runners play the next rollout during an update
cpus: null # torch threads of a Learner or a trial. null is 1, or up to 4 for a large network in this process
gpus: 0 # 1 puts each Learner, or each trial, on a GPU
code: [] # your own modules and packages to send along, besides those that a _target_ names
connect_seconds: 20 # for the cluster to answer
patience_seconds: 300 # for resources to turn up, and for a silent worker
