# A key that the game's file in env/ sets under `algo` has its value there, unless you change it in a copy of this file.
_target_: gridarena.training.algorithms.ppo.PPO # or a class of your own,
options: {} # which is given these
games: 256 # played side by side, by each Learner or runner
rollout: 32 # turns of each game in an iteration
epochs: 2
minibatch: 1024 # of each Learner; with runners, of all Learners together
gamma: 0.99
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

# Both go in a straight line to their final value over `anneal_steps` agent steps, and stay there.
# A final value is a number, which may lie above the first, or {at_most: x}: x, or the first if that is lower.
lr: 1.0e-3
lr_final: {at_most: 1.0e-4}
entropy: 0.01
entropy_final: {at_most: 0.002}
anneal_steps: 10_000_000
entropy_anneal_steps: null # if it differs

policies: shared # or per_team
critic: independent # or central (MAPPO), or teammates
team_credit: 0.0 # the reward for a member that died before its team won
