# For a set of entities in your own env; with algo.critic=central, also for the seats in the critic.
_target_: gridarena.models.Attention
width: 32 # of an entity's token
heads: 2
layers: 2 # in all but the last, the entities attend to each other
hidden: [128]
