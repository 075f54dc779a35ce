"""A task of VMAS stepped with constant actions and nothing else to do, but for its resets."""

import sys

import torch
import vmas

from benchmarks.peers import report_speed

seconds, scenario, games, turns = float(sys.argv[1]), sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
torch.set_num_threads(1)
env = vmas.make_env(scenario, games, max_steps=turns)


def play_a_batch():
    env.reset()
    actions = env.get_random_actions()
    for _ in range(turns):
        env.step(actions)
    return games * turns * env.n_agents


report_speed(play_a_batch, seconds)
