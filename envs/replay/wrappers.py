"""Failure replay as a wrapper, for any trainer."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import BaseParallelWrapper, BaseWrapper

from gridarena.envs.replay import moments
from gridarena.envs.replay.retries import Retries
from gridarena.envs.replay.settings import ReplaySettings
from gridarena.errors import InputError

Info = dict[str, Any]


def FailureReplay(env: Any, fraction: float = 0.25, **settings: Any) -> Any:  # noqa: N802 (it is used as a class is)
    """A PettingZoo or Gymnasium env, some of whose episodes start shortly before one of its failures.

    The env needs `snapshot` and `restore`, and this goes outside any frame stack. `settings` are the keys of `replay`.
    """
    for kind, wrapper in ((ParallelEnv, _Parallel), (AECEnv, _TurnByTurn), (gymnasium.Env, _Single)):
        if isinstance(env, kind):
            moments.require_snapshots(env)
            return wrapper(env, ReplaySettings.with_defaults({"fraction": fraction, **settings}))
    raise InputError(f"FailureReplay: got a {type(env).__name__}, but it should be a PettingZoo or Gymnasium env")


class _Replay:
    """What the three kinds of env have in common."""

    def __init__(self, env: Any, settings: ReplaySettings) -> None:
        self._env, self._retries, self._seeds = env, Retries[moments.Moment](settings), np.random.default_rng()
        self.shown: Any = None

    def reset(self, seed: int | None, options: Info | None) -> Any:
        """A start that the caller has chosen by `options` is kept."""
        self.shown = self._env.reset(seed=seed, options=options)
        if seed is not None:
            self._seeds = np.random.default_rng(seed)
        if moment := self._retries.begin(seed, may_retry=not options):
            self.shown = moments.load(self._env, moment, int(self._seeds.integers(2**32)))
        return self.shown

    def before_step(self) -> None:
        self._retries.before_step(lambda: moments.save(self._env, self.shown))

    def after_step(self, outcomes: Mapping[int, tuple[float, bool, Info]], is_over: bool, may_cut: bool = True) -> bool:
        """Takes each seat's reward, termination and info. Returns whether to cut the episode off."""
        self._retries.after_step([seat for seat, outcome in outcomes.items() if _has_failed(*outcome)], is_over)
        return self._retries.has_survived is not None and may_cut and not is_over

    def marked(self, info: Mapping[str, Any]) -> Info:
        return {**info, "retry": self._retries.is_retry}


def _has_failed(reward: float, is_terminated: bool, info: Info) -> bool:
    """An env that does not say who is alive is taken to mean a death by a punished end."""
    return bool(info.get("cost", 0) > 0 or not info.get("alive", not (is_terminated and reward < 0)))


class _Parallel(BaseParallelWrapper[Any, Any, Any]):
    def __init__(self, env: Any, settings: ReplaySettings) -> None:
        super().__init__(env)
        self._replay, self._living = _Replay(env, settings), list[Any]()

    def reset(self, seed: int | None = None, options: Info | None = None) -> Any:
        observations, infos = self._replay.reset(seed, options)
        self.agents = list(self.env.agents)
        self._living = [agent for agent in self.agents if infos[agent].get("alive", True)]
        return {agent: observations[agent] for agent in self.agents}, self._marked(infos, self.agents)

    def step(self, actions: Any) -> Any:
        self._replay.before_step()
        observations, rewards, terminations, truncations, infos = self.env.step(actions)
        self._replay.shown, self.agents = (observations, infos), list(self.env.agents)
        outcomes = {
            self.possible_agents.index(agent): (rewards[agent], terminations[agent], infos[agent])
            for agent in self._living
        }
        self._living = [agent for agent in self.agents if infos[agent].get("alive", True)]
        # A dead agent that stays is waiting for a reward, which it would not get if the game were cut off.
        if self._replay.after_step(outcomes, is_over=not self.agents, may_cut=self._living == self.agents):
            truncations, self.agents = {**truncations, **dict.fromkeys(self.agents, True)}, []
        return observations, rewards, terminations, truncations, self._marked(infos, infos)

    def _marked(self, infos: Any, agents: Any) -> dict[Any, Info]:
        return {agent: self._replay.marked(infos[agent]) for agent in agents}


class _TurnByTurn(BaseWrapper[Any, Any, Any]):
    def __init__(self, env: Any, settings: ReplaySettings) -> None:
        super().__init__(env)
        self._replay = _Replay(env, settings)

    @property
    def infos(self) -> dict[Any, Info]:  # type: ignore[override]
        return {agent: self._replay.marked(info) for agent, info in self.env.infos.items()}

    def reset(self, seed: int | None = None, options: Info | None = None) -> None:
        self._replay.reset(seed, options)

    def step(self, action: Any) -> None:
        env, before = self.env, self._playing()
        if env.agent_selection not in before:  # it is only being shown out
            env.step(action)
            return
        self._replay.before_step()
        env.step(action)
        outcomes = {
            self.possible_agents.index(agent): (env.rewards[agent], env.terminations[agent], env.infos[agent])
            for agent in before
        }
        if self._replay.after_step(outcomes, is_over=not self._playing()):
            env.truncations.update(dict.fromkeys(self._playing(), True))

    def _playing(self) -> list[Any]:
        return [agent for agent in self.env.agents if not (self.env.terminations[agent] or self.env.truncations[agent])]


class _Single(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    def __init__(self, env: Any, settings: ReplaySettings) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, settings=settings)
        super().__init__(env)
        self._replay = _Replay(env, settings)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = self._replay.reset(seed, options)
        return observation, self._replay.marked(info)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Info]:
        self._replay.before_step()
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._replay.shown = observation, info
        is_cut = self._replay.after_step({0: (float(reward), terminated, info)}, is_over=terminated or truncated)
        return observation, reward, terminated, truncated or is_cut, self._replay.marked(info)
