"""A Gymnasium vector env, with one agent or several, behind an API in which everything is by agent."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv

from gridarena.arrays import Array
from gridarena.envs.custom.apis import ByAgent, started, stepped
from gridarena.envs.custom.nesting import entries, inner_spaces
from gridarena.errors import InputError


@dataclasses.dataclass
class Seen:
    """By agent. Each value has all the games."""

    observations: ByAgent
    infos: ByAgent


@dataclasses.dataclass
class Answer(Seen):
    rewards: Array  # (games, agents)
    terminated: Array  # (games,)
    truncated: Array
    last_infos: ByAgent
    """Of the games that have ended. They differ from `infos` if the next have begun already, as these do:"""
    last_observations: Any = None


class Batch:
    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        self.env, self.size = env, env.num_envs
        self.has_several = hasattr(env.unwrapped, "possible_agents")
        self.agents = list(getattr(env.unwrapped, "possible_agents", ["agent"]))
        if "autoreset_mode" not in env.metadata:
            raise InputError(
                "it does not say when it resets a game that has ended; "
                "set its metadata['autoreset_mode'] to a gymnasium.vector.AutoresetMode"
            )
        self.mode = AutoresetMode(env.metadata["autoreset_mode"])
        for space in (env.single_observation_space, env.single_action_space) if self.has_several else ():
            if not (isinstance(space, spaces.Dict) and space.keys() == set(self.agents)):
                raise InputError(f"its single spaces should be Dicts by its possible_agents, but one is {space}")
        if any(each.has_wrapper_attr("action_masks") for each in getattr(env.unwrapped, "envs", ())[:1]):
            raise InputError("a vector env does not pass on action_masks(); name the single env in env._target_")

    def spaces(self, agent: Any) -> tuple[Any, Any]:
        """Of one game."""
        sees, does = map(self._by_agent, (self.env.single_observation_space, self.env.single_action_space))
        return sees[agent], does[agent]

    def reset(self, seed: int | None) -> Seen:
        return self._seen(*started(self.env.reset(seed=seed)))

    def reset_where(self, which: Array) -> Seen:
        """Only an env with no autoreset has to be able to."""
        return self._seen(*started(self.env.reset(options={"reset_mask": which.copy()})))

    def step(self, actions: ByAgent) -> Answer:
        given = actions if self.has_several else actions[self.agents[0]]
        observations, rewards, terminated, truncated, infos = stepped(self.env.step(given))
        if self.has_several and not (isinstance(rewards, Mapping) and rewards.keys() >= set(self.agents)):
            raise InputError(f"its rewards should be a dict with an array for each of {self.agents}")
        rewards = np.stack([self._column(self._by_agent(rewards)[agent], "rewards", float) for agent in self.agents], 1)
        flags = self._column(terminated, "terminations", bool), self._column(truncated, "truncations", bool)
        seen = self._seen(observations, infos)
        answer = Answer(seen.observations, seen.infos, rewards, *flags, seen.infos)
        if self.mode == AutoresetMode.SAME_STEP and np.any(flags):
            if "final_obs" not in infos:
                raise InputError("it resets a game in the step that ends it, so its infos should hold final_obs")
            answer.last_observations, answer.last_infos = infos["final_obs"], self._infos(infos.get("final_info", {}))
        return answer

    def seen_in(self, seen: Seen, game: int, agent: Any) -> tuple[Any, Mapping[str, Any]]:
        """One game's observation and info, as a single env would give them."""
        return _observation_of(self.spaces(agent)[0], seen.observations[agent], game), _info_of(seen.infos[agent], game)

    def last_seen_in(self, answer: Answer, game: int, agent: Any) -> tuple[Any, Mapping[str, Any]]:
        """The same, but never of the next game."""
        last = answer.last_observations
        if last is None or not (answer.terminated[game] or answer.truncated[game]):
            return self.seen_in(answer, game, agent)
        whole = _observation_of(self.env.single_observation_space, last, game)
        return self._by_agent(whole)[agent], _info_of(answer.last_infos[agent], game)

    def close(self) -> None:
        self.env.close()

    def _by_agent(self, value: Any) -> Any:
        return value if self.has_several else {self.agents[0]: value}

    def _infos(self, infos: Any) -> ByAgent:
        return {agent: self._by_agent(infos).get(agent) or {} for agent in self.agents}

    def _seen(self, observations: Any, infos: Any) -> Seen:
        return Seen(self._by_agent(observations), self._infos(infos))

    def _column(self, values: Any, name: str, kind: type) -> Array:
        column: Array = np.asarray(values)
        if column.dtype.kind not in "biuf" or column.shape not in ((self.size,), (self.size, 1)):
            raise InputError(f"its {name} are {values!r:.100}, but there should be one for each of {self.size} games")
        return column.astype(kind).ravel()


def _observation_of(space: Any, batch: Any, game: int) -> Any:
    """Gymnasium keeps `Dict`s and `Tuple`s outside the axis of games, but for `final_obs`."""
    if (inner := inner_spaces(space)) is None or isinstance(batch, np.ndarray):
        return batch[game]
    parts = {key: _observation_of(inner.get(key), each, game) for key, each in entries(batch).items()}
    return tuple(parts.values()) if isinstance(space, spaces.Tuple) else parts


def _info_of(infos: Mapping[str, Any], game: int) -> dict[str, Any]:
    """Beside each key, Gymnasium has one with an underscore that tells which games have it."""
    info = {}
    for key, value in infos.items():
        if str(key).startswith("_") or not (f"_{key}" not in infos or infos[f"_{key}"][game]):
            continue
        if isinstance(value, Mapping):
            info[key] = _info_of(value, game)
        else:
            info[key] = value[game] if isinstance(value, list) or getattr(value, "ndim", 0) > 0 else value
    return info
