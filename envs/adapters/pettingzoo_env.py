"""Any game as a PettingZoo `ParallelEnv`."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from gridarena.envs.adapters.single import RENDER_FPS, RENDER_MODES, Face
from gridarena.envs.game import Game
from gridarena.envs.state import TRUNCATED
from gridarena.errors import InputError

ByAgent = dict[str, Any]


class GameEnv(Face, ParallelEnv[str, Any, int]):
    def __init__(self, game: Game[Any, Any], render_mode: str | None = None) -> None:
        super().__init__(game, render_mode)
        self._seats = {agent: seat for seat, agent in enumerate(game.agents)}
        self.metadata = {"name": game.name, "render_modes": RENDER_MODES, "render_fps": RENDER_FPS}
        self.possible_agents = list(game.agents)
        self.agents = []
        self.inputs = game.inputs
        self.observation_spaces = dict.fromkeys(game.agents, game.view.space())
        self.action_spaces = {agent: spaces.Discrete(game.inputs.actions) for agent in game.agents}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: ByAgent | None = None) -> tuple[ByAgent, ByAgent]:
        single = self._single
        single.reset(seed, options)
        self.agents = self._remaining()
        self._show_if_watched()
        return (
            {agent: single.observation(self._seats[agent]) for agent in self.agents},
            dict(zip(self.agents, single.infos(self._seats[agent] for agent in self.agents), strict=True)),
        )

    def step(self, actions: Mapping[str, int]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        single = self._single
        single.require_running()
        outcome = single.simulator.step(self._moves(actions))
        before, self.agents = set(self.agents), self._remaining()
        # A dead agent that is still given actions is still answered, as in pypzbattlesnake.
        seats = {agent: seat for agent, seat in self._seats.items() if agent in actions or agent in before}
        staying, is_cut = set(self.agents), single.simulator.state.status.item() == TRUNCATED
        answer: tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent] = {}, {}, {}, {}, {}
        observations, rewards, terminations, truncations, infos = answer
        for (agent, seat), info in zip(seats.items(), single.infos(seats.values(), outcome.costs), strict=True):
            observations[agent] = single.observation(seat)
            rewards[agent] = outcome.rewards.item(seat)
            infos[agent] = info
            truncations[agent] = truncated = is_cut and info["alive"]
            terminations[agent] = not truncated and agent not in staying
        self._show_if_watched()
        return answer

    def action_masks(self, agent: str) -> list[bool]:
        return self._single.mask(self._seat(agent))

    def request(self, agent: str) -> dict[str, Any]:
        """The body that an agent would be sent over HTTP now, in a game that is played that way."""
        return self._single.game.request(self._single.state, 0, self._seat(agent))

    def _seat(self, agent: str) -> int:
        if agent not in self._seats:
            raise InputError(f"there is no agent {agent!r}; the agents are {', '.join(self._seats)}")
        return self._seats[agent]

    def _moves(self, actions: Mapping[str, int]) -> Any:
        if not isinstance(actions, (dict, Mapping)):
            raise InputError(f"actions: got {actions!r}, but it should be a dict from agent to action")
        for agent in actions:
            if agent not in self._seats:
                self._seat(agent)
        moves, acting = np.zeros((1, len(self._seats)), np.int64), self._single.simulator.acting
        for agent in self.agents:
            if acting.item(seat := self._seats[agent]):
                if agent not in actions:
                    raise InputError(f"the action for {agent} is missing; every living agent needs one")
                moves[0, seat] = self._single.move(seat, actions[agent])
        return moves

    def _remaining(self) -> list[str]:
        single = self._single
        if single.game.late_rewards and not single.over:
            return list(self._seats)  # the dead stay, to get their final reward
        return list(itertools.compress(self._seats, single.simulator.acting[0].tolist()))
