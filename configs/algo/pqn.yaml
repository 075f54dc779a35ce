# Q-learning. gae_lambda is the λ of Q(λ); clip, value_coeff and the entropy are PPO's, and do nothing here.
defaults: [ppo, _self_]

_target_: gridarena.training.algorithms.pqn.PQN
gae_lambda: 0.65 # later moves may be random, so less is taken from them than in PPO
epsilon: # the share of moves that are random
  final: 0.02 # it falls in a straight line from 1 to this,
  share: 0.2 # over this share of the schedules
  temperature: 0.03 # of a softmax for the other moves, where returns are normalised; 0 takes the best
lenience: 0.8 # where several agents are all one team: the share of a disappointment that is ignored at first
