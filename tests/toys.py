"""A user's encoder and a third party's env, for tests to name by `_target_`."""

import json
import math
from pathlib import Path

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from hydra.experimental.callback import Callback
from pettingzoo import ParallelEnv


class Encoder(torch.nn.Module):
    def __init__(self, inputs, width=8):
        super().__init__()
        self.layer = torch.nn.Sequential(torch.nn.Linear(math.prod(inputs.shape), width), torch.nn.Dropout(0.1))

    def forward(self, planes, features):
        return self.layer(planes.flatten(1)).tanh()


class Inquisitive(Encoder):
    def forward(self, planes, features):
        assert planes.isfinite().all()  # which waits for the GPU
        return super().forward(planes, features)


class Echo(ParallelEnv):
    """Each agent is shown a number and earns 1 for repeating it. Action 3 is masked, and ends its game."""

    def __init__(self, turns=5, empty_masks=False):
        self.metadata = {"name": "echo"}
        self.possible_agents = ["left", "right"]
        self.turns, self.mask = turns, np.array([0, 0, 0, 0] if empty_masks else [1, 1, 1, 0], np.int8)

    def observation_space(self, agent):
        return spaces.Dict(observation=spaces.Discrete(3), action_mask=spaces.MultiBinary(4))

    def action_space(self, agent):
        return spaces.Discrete(4)

    def reset(self, seed=None, options=None):
        self.generator, self.turn, self.agents = np.random.default_rng(seed), 0, list(self.possible_agents)
        return self.show(), {agent: {} for agent in self.agents}

    def show(self):
        self.shown = {agent: int(self.generator.integers(3)) for agent in self.agents}
        return {agent: {"observation": number, "action_mask": self.mask} for agent, number in self.shown.items()}

    def step(self, actions):
        self.turn += 1
        rewards = {agent: 1.0 if action == self.shown[agent] else -0.1 for agent, action in actions.items()}
        terminated = {agent: action == 3 for agent, action in actions.items()}
        truncated = dict.fromkeys(actions, self.turn == self.turns)
        observations = self.show()
        self.agents = [agent for agent in self.agents if not terminated[agent] and not truncated[agent]]
        return (
            observations,
            rewards,
            terminated,
            truncated,
            {agent: {"cost": float(rewards[agent] < 0)} for agent in actions},
        )


class NestedEcho(Echo):
    def observation_space(self, agent):
        return spaces.Dict(observation=spaces.Dict(number=spaces.Discrete(3)), action_mask=spaces.MultiBinary(4))

    def show(self):
        return {
            agent: seen | {"observation": {"number": seen["observation"]}} for agent, seen in super().show().items()
        }


class SavableEcho(Echo):
    def snapshot(self):
        return self.generator.bit_generator.state, self.turn, list(self.agents), dict(self.shown)

    def restore(self, snapshot):
        self.generator.bit_generator.state, self.turn, agents, shown = snapshot
        self.agents, self.shown = list(agents), dict(shown)


class UnsavableEcho(SavableEcho):
    def snapshot(self):
        return self.generator


class Hugger:
    """A user's player. It takes the first allowed action, and checks that it is given one seat of one game."""

    view = {"view": "planes"}  # noqa: RUF012

    def __init__(self):
        self.agents, self.healths = set(), []

    def act(self, observation, info):
        self.agents.add(info["agent"])
        snakes = info["position"]["snakes"]
        assert self.healths or all(len(snake["body"]) == 1 for snake in snakes)
        assert not self.healths or snakes[0].get("health", 0) < 100 or len(snakes[0]["body"]) > 1
        assert (len(self.agents), observation.shape) == (1, (6, 7, 7))
        self.healths.append(snakes[0].get("health"))
        return int(np.argmax(info["action_mask"]))


def go_up(observation):
    """A TextArena-style agent."""
    return "<script>alert(1)</script> I go [up]" if "Tries left" in observation else "<img src=x onerror=alert(1)>"


class NotingObjectives(Callback):
    """Writes down what a sweeper gets back from the jobs of a multirun."""

    def __init__(self):
        self._jobs = []

    def on_job_end(self, config, job_return, **_):
        self._jobs.append(job_return)

    def on_multirun_end(self, config, **_):
        Path("objectives.json").write_text(json.dumps([job.return_value for job in self._jobs]))


class TwoStep(ParallelEnv):
    """The game of Rashid et al. (2018). The first agent chooses a matrix: one pays 7, and the other up to 8."""

    metadata = {"name": "two_step"}  # noqa: RUF012
    possible_agents = ("agent_0", "agent_1")

    def observation_space(self, agent):
        return spaces.MultiDiscrete([3, 2])

    def action_space(self, agent):
        return spaces.Discrete(2)

    def state(self):
        return np.eye(3, dtype=np.float32)[self.stage]

    def reset(self, seed=None, options=None):
        self.agents, self.stage = list(self.possible_agents), 0
        return self._seen(), {}

    def step(self, actions):
        first, second = actions.values()
        reward, is_over = (0, 7, ((0, 1), (1, 8))[first][second])[self.stage], self.stage > 0
        self.stage, self.agents = self.stage or 1 + first, [] if is_over else self.agents
        return self._seen(), *(dict.fromkeys(self.possible_agents, each) for each in (reward, is_over, False)), {}

    def _seen(self):
        return {agent: np.array([self.stage, seat]) for seat, agent in enumerate(self.possible_agents)}


class Upwards:
    """Through a view that is not the learner's."""

    view = {"view": "planes"}  # noqa: RUF012

    def act(self, observation, info):
        assert observation.shape[1:] == (7, 7)
        return 0


class Pension(gymnasium.Env):
    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.turn = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.turn += 1
        return np.zeros(1, np.float32), 1.0, False, self.turn == 50, {}
