cpus: null # torch threads; null takes what the machine has, up to 4
gpus: 0 # 1 puts the Learner on a GPU
