defaults:
  - command
  - _self_

wandb:
  entity: ??? # your W&B user or team
  project: gridarena
name: gridarena # of the workspace
