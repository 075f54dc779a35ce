# A key that the game's file in env/ sets under `algo` has its value there, unless you change it in a copy of this file.
_target_: gridarena.training.algorithms.ppo.PPO # or a class of your own,
options: {} # which is given these
# `auto` follows from the budget and the game. A run prints and stores what it comes to.
games: auto # played side by side, by each Learner or runner
rollout: auto # turns of each game in an iteration
epochs: auto
minibatch: auto # of each Learner; with runners, of all Learners together
gamma: auto # 0.99, or down to 0.9 in an env that is cut off before 100 moves
normalise_observations: auto # by their running means and deviations. auto is true for your own env,
normalise_returns: auto # and so is this, which divides the rewards by the running size of the returns
gae_lambda: 0.95
clip: 0.2
value_coeff: 0.5
grad_clip: 0.5
reward_scale: 1.0
precision: auto # of the encoder in training: bfloat16, float32, or auto for the first where the processor has it
optimizer: adam # or muon, for the encoder's matrices
symmetric: false # true makes a new MLP treat left and right alike, in a view that has a mirror image
teacher: null # a trained policy to imitate, as evaluate names it. It sees through its own view
imitation: 0.5 # the weight of that in the loss, which falls with the learning rate
regularisation: auto # the weight of a KL term toward a slow average of the policy. auto is 0 but in zero-sum self-play
renewals: 8.0 # how often that average would be renewed in a run, if the learning rate did not fall
momentum: auto # of the optimizer: 0.9, or 0 under regularisation

# Both go in a straight line from their first value to a share of it, and stay there.
lr: 1.0e-3
lr_final_share: 0.1
lr_final: null # a number takes the share's place
entropy: 0.01
entropy_final_share: 0.2
entropy_final: null
anneal_steps: auto # how long that takes, in agent steps or in seconds, whichever comes first. auto is the budget
anneal_seconds: auto
entropy_anneal_steps: null # if it differs

policies: shared # or per_team
critic: independent # or central (MAPPO), or teammates
team_credit: 0.0 # the reward for a member that died before its team won
