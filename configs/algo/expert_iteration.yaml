# The evaluation of a game's own search learns from that search. It is the method of the experiments engine_*.
defaults: [ppo, _self_]

_target_: gridarena.training.algorithms.expert_iteration.ExpertIteration
options:
  nodes: 60 # of each move in training, and of the policy when it is named alone
