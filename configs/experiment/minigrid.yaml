# @package _global_
# Fetch a key, open a door and reach the goal. Needs `pip install minigrid`.
defaults: [third_party, _self_]

env:
  id: minigrid:MiniGrid-DoorKey-5x5-v0
  wrappers: # its image holds small labels, and not brightness
    - _target_: minigrid.wrappers.ImgObsWrapper
    - _target_: gymnasium.wrappers.FlattenObservation
algo:
  gamma: 0.97
  epochs: 3
  lr: 2.5e-4
  reward_scale: 5.0
  entropy: 0.02
  anneal_steps: 150_000
stop:
  steps: 150_000
evaluation:
  games: 200
  sample: true # always taking the likeliest action can circle
