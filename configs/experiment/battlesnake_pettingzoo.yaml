# @package _global_
# Real PettingZoo envs inside SuperSuit's frame stack. Heads are hidden, so only the stack shows them.
runner: pettingzoo
frame_stack: 2
env:
  head_color: false
algo:
  games: 128
  rollout: 32
  anneal_steps: 4_000_000
stop:
  steps: 4_000_000
  seconds: 540
