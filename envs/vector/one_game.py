"""A vector env of one game as an ordinary env, for checks, replays, RLlib and `Policy.make_env`."""

import copy
from typing import Any

import gymnasium
from gymnasium.vector.utils import concatenate, create_empty_array
from pettingzoo import ParallelEnv

from gridarena.envs.custom.apis import LIMITS, Api, ByAgent, Parallel, Single
from gridarena.envs.vector.batch import Batch


class OneGame:
    """Everything is by agent."""

    def __init__(self, batch: Batch) -> None:
        inside = batch.env.unwrapped
        self._batch, self.metadata, self.render_mode = batch, dict(batch.env.metadata), batch.env.render_mode
        limits = (getattr(each, name, None) for each in (inside, inside.spec) for name in LIMITS)
        self.max_steps = next(filter(None, limits), None)

    def render(self) -> Any:
        return (self._batch.env.render() or [None])[0]

    def close(self) -> None:
        self._batch.close()

    def _reset(self, seed: int | None) -> Any:
        batch, seen = self._batch, self._batch.reset(seed)
        return _apart({agent: batch.seen_in(seen, 0, agent) for agent in batch.agents})

    def _step(self, actions: ByAgent) -> Any:
        batch, agents = self._batch, self._batch.agents
        spaces = {agent: batch.spaces(agent)[1] for agent in agents}
        answer = batch.step(
            {agent: concatenate(each, [actions[agent]], create_empty_array(each)) for agent, each in spaces.items()}
        )
        observations, infos = _apart({agent: batch.last_seen_in(answer, 0, agent) for agent in agents})
        flags = (dict.fromkeys(agents, bool(each[0])) for each in (answer.terminated, answer.truncated))
        return observations, dict(zip(agents, answer.rewards[0].tolist(), strict=True)), *flags, infos


class _Alone(OneGame, gymnasium.Env[Any, Any]):
    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        (self._agent,) = batch.agents
        self.observation_space, self.action_space = batch.spaces(self._agent)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        return tuple(part[self._agent] for part in self._reset(seed))

    def step(self, action: Any) -> Any:
        return tuple(part[self._agent] for part in self._step({self._agent: action}))


class _Together(OneGame, ParallelEnv[Any, Any, Any]):
    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self.possible_agents, self.agents = list(batch.agents), list[Any]()

    def observation_space(self, agent: Any) -> Any:
        return self._batch.spaces(agent)[0]

    def action_space(self, agent: Any) -> Any:
        return self._batch.spaces(agent)[1]

    def reset(self, seed: int | None = None, options: Any = None) -> Any:
        self.agents = list(self.possible_agents)
        return self._reset(seed)

    def step(self, actions: ByAgent) -> Any:
        _, _, terminated, truncated, _ = answer = self._step(actions)
        self.agents = [agent for agent in self.agents if not (terminated[agent] or truncated[agent])]
        return answer


def one_game(batch: Batch) -> Api:
    return Parallel(_Together(batch)) if batch.has_several else Single(_Alone(batch))


def _apart(seen: ByAgent) -> tuple[ByAgent, ByAgent]:
    """As copies, since a vector env may write its arrays anew at the next step."""
    observations = {agent: copy.deepcopy(observation) for agent, (observation, _) in seen.items()}
    return observations, {agent: info for agent, (_, info) in seen.items()}
