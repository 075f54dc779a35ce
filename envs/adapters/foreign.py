"""Anyone's PettingZoo `ParallelEnv` with discrete actions, as a source of games."""

import copy
import dataclasses
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from gridarena.arrays import Array
from gridarena.envs.adapters.pettingzoo_env import ByAgent
from gridarena.envs.adapters.pettingzoo_simulator import AsPlanes, Env, PettingZooSimulator
from gridarena.envs.registry import locate
from gridarena.envs.results import Results
from gridarena.envs.sim import rng
from gridarena.envs.sim.simulator import Observer
from gridarena.envs.source import Source
from gridarena.envs.view import Inputs
from gridarena.errors import InputError


class ForeignSource(Source):
    has_score = False

    def __init__(self, target: str, options: Mapping[str, Any]) -> None:
        self.name = target
        self._options = dict(options)
        env = self._make_env()
        self.agents = list(env.possible_agents)
        self.teams = self._checked_teams(options.get("_teams_"))
        self.has_snapshots = all(hasattr(env.unwrapped, method) for method in ("snapshot", "restore"))
        self._space = self._shared([env.observation_space(agent) for agent in self.agents], "observation")
        self._actions = self._shared([env.action_space(agent) for agent in self.agents], "action")
        if not isinstance(self._actions, spaces.Discrete) or self._actions.start != 0:
            raise InputError(f"env._target_: {target} has actions {self._actions}; only Discrete(n) is allowed")
        self._is_wrapped = False
        if isinstance(self._space, spaces.Dict) and "action_mask" in self._space.spaces:
            rest = {key: space for key, space in self._space.items() if key != "action_mask"}
            self._is_wrapped = list(rest) == ["observation"]
            self._space = rest["observation"] if self._is_wrapped else spaces.Dict(rest)
        self._inputs = self._describe(int(self._actions.n))
        start = env.reset(seed=0)
        self.late_rewards = any("alive" in info for info in start[1].values())
        self.has_costs = any("cost" in info for info in env.step(self._first_actions(env, *start))[4].values())
        env.close()

    @property
    def inputs(self) -> Inputs:
        return self._inputs

    @property
    def player_names(self) -> Sequence[str]:
        return ["random"]

    def config(self) -> dict[str, Any]:
        return {"_target_": self.name, **self._options}

    def simulator(self, size: int, frames: int = 1) -> "_ForeignSimulator":
        envs = [_ForeignPlanes(self._make_env(), self.inputs, self.to_planes) for _ in range(size)]
        return _ForeignSimulator(self, envs, frames)

    def _first_actions(self, env: Env, observations: ByAgent, infos: ByAgent) -> dict[str, int]:
        _, infos = _ForeignPlanes(env, self.inputs, self.to_planes).convert(observations, infos)
        return {agent: int(np.argmax(infos[agent].get("action_mask", 0))) for agent in env.agents}

    def _make_env(self) -> Env:
        maker = locate(self.name, "env._target_")
        arguments = {key: value for key, value in self._options.items() if key != "_teams_"}
        try:
            env = maker(**arguments)
        except (TypeError, ValueError, AssertionError) as error:
            raise InputError(f"env._target_: {self.name} refused the options {arguments}: {error}") from None
        if not isinstance(env, ParallelEnv):
            raise InputError(
                f"env._target_: {self.name} made a {type(env).__name__}, but it should make a PettingZoo "
                "ParallelEnv; such a function is usually called parallel_env"
            )
        return env

    def _checked_teams(self, teams: Any) -> list[int]:
        if teams is None:
            return [0] * len(self.agents)
        is_numbers = isinstance(teams, list) and all(type(team) is int for team in teams)
        if not is_numbers or len(teams) != len(self.agents) or set(teams) != set(range(max(teams) + 1)):
            raise InputError(
                f"env._teams_: got {teams!r}, but it should list a team, numbered from 0 without gaps, "
                f"for each of {self.agents}"
            )
        return list(teams)

    def _shared(self, each: list[Any], kind: str) -> Any:
        if any(space != each[0] for space in each):
            raise InputError(
                f"env._target_: the agents of {self.name} have different {kind} spaces, but one network plays "
                "them all; SuperSuit's pad_observations_v0 and pad_action_space_v0 make them equal"
            )
        return each[0]

    @property
    def _is_image(self) -> bool:
        return isinstance(self._space, spaces.Box) and len(self._space.shape) in (2, 3)

    def _describe(self, actions: int) -> Inputs:
        if not self._space.is_np_flattenable:
            raise InputError(f"env._target_: the observations of {self.name}, {self._space}, have no fixed size")
        flat = Inputs((spaces.flatdim(self._space),), actions, dtype="float32", high=1.0)
        if not self._is_image:
            return flat
        height, width, channels = (*self._space.shape, 1)[:3]
        if self._space.dtype == np.uint8:
            return Inputs((channels, height, width), actions, high=float(max(self._space.high.max(), 1)))
        return dataclasses.replace(flat, shape=(channels, height, width))

    def to_planes(self, observation: Any) -> Array:
        if self._is_wrapped:
            observation = observation["observation"]
        if self._is_image:  # channels last, as PettingZoo's own envs have them
            return np.moveaxis(np.atleast_3d(observation), 2, 0).astype(self.inputs.dtype)
        return np.asarray(spaces.flatten(self._space, observation), np.float32)


class _ForeignPlanes(AsPlanes):
    def convert(self, observations: ByAgent, infos: ByAgent) -> tuple[ByAgent, ByAgent]:
        """Also move each mask into the infos. One that allows nothing is dropped, which allows all."""
        infos = {agent: dict(infos.get(agent, {})) for agent in observations}
        for agent, seen in observations.items():
            mask = infos[agent].pop("action_mask", None)
            if isinstance(seen, Mapping):
                mask = seen.get("action_mask", mask)
            if mask is not None and np.any(mask):
                infos[agent]["action_mask"] = mask
        return super().convert(observations, infos)


class _ForeignSimulator(PettingZooSimulator):
    def play_scripted(self, player: str, seats: Array, moves: Array) -> None:
        rng.choose_where(seats, self._seen.mask, self.noise(), moves)

    def results_where(self, which: Array) -> Results:
        """Teams are ranked by their members' mean return."""
        returns, teams = self._returns, np.asarray(self._source.teams)
        merit = np.stack([returns[:, teams == team].mean(axis=1) for team in np.unique(teams)], axis=1)
        return Results.ranked(merit, returns, self._source.teams)

    def global_state(self, observer: Observer) -> Array:
        try:
            return np.array([np.ravel(env.state()) for env in self._envs], np.float32)
        except NotImplementedError:
            return super().global_state(observer)

    def _env_seed(self, game: int) -> int:
        return int(self.seeds[game]) % 2**32  # the most that NumPy's older generators take

    def _load(self, game: int, snapshot: Any, seed: int | None) -> None:
        env = self._envs[game]
        env.reset(seed=self._env_seed(game))  # wrappers refuse to step an env that they have not seen reset
        restore, snapshot = env.unwrapped.restore, copy.deepcopy(snapshot)  # the pool will need it again
        if seed is not None and "seed" in inspect.signature(restore).parameters:
            restore(snapshot, seed=seed)
        else:
            restore(snapshot)
