# The training jobs of a multirun, as many at once as the cores or the cluster hold. hydra/launcher=basic takes turns.
defaults: [basic]
