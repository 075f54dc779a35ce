# Your own Game class, or a function that makes a PettingZoo ParallelEnv (with runner=pettingzoo).
# Any other env.<key> is passed to it.
_target_: ???
