"""A user's parallel env with discrete actions, stepped at random with nothing else to do."""

import sys

import numpy as np

from benchmarks.common import task_for
from benchmarks.peers import report_speed
from gridarena.envs.registry import env_of

env, generator = env_of(task_for(*sys.argv[2:]).source), np.random.default_rng(0)
counts = [env.action_space(agent).n for agent in env.possible_agents]


def play_a_game():
    env.reset()
    steps = 0
    while env.agents:
        steps += len(env.agents)
        env.step(dict(zip(env.possible_agents, generator.integers(counts).tolist(), strict=True)))
    return steps


report_speed(play_a_game, float(sys.argv[1]))
