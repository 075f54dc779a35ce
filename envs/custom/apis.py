"""PettingZoo's two APIs and Gymnasium's, behind one in which everything is by agent."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import gymnasium
from gymnasium.spaces import Space, Tuple
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import turn_based_aec_to_parallel_wrapper

from gridarena.envs.custom.nesting import MAPPINGS
from gridarena.errors import InputError

ENV_TYPES = ParallelEnv, AECEnv, gymnasium.Env
LIMITS = "_max_episode_steps", "max_episode_steps", "max_cycles", "max_steps"  # where envs keep their own
_SEQUENCES = tuple, list
ByAgent = Mapping[Any, Any]
Tuples = Literal["agents", "parts"]
"""What the entries are, where a Gymnasium env's two spaces are `Tuple`s of one length."""


class Step(NamedTuple):
    """What an env returned. An agent may be missing from any part, and a key need not be an agent."""

    observations: ByAgent
    rewards: ByAgent
    terminated: ByAgent
    truncated: ByAgent
    infos: ByAgent


class Api(ABC):
    kind: str
    is_turn_based = False

    def __init__(self, env: Any, agents: Sequence[Any]) -> None:
        self.env, self.agents = env, list(agents)

    @abstractmethod
    def spaces(self, agent: Any) -> tuple[Space[Any], Space[Any]]:
        """Of its observations and of its actions."""

    @abstractmethod
    def reset(self, seed: int) -> Step: ...

    @abstractmethod
    def step(self, actions: ByAgent) -> Step:
        """`actions` has one for each agent that is `present`."""

    def present(self) -> Sequence[Any]:
        """It may still list those whose episode the last step ended."""
        return self.agents

    def mover(self) -> Any:
        """Of a turn-based env."""
        return self.env.unwrapped.agent_selection

    def out_of_turn(self) -> ByAgent:
        """The observations of the waiting agents, where a step does not give them."""
        return {}

    def restored(self, turn: int) -> None:  # noqa: B027 (most have no wrapper that counts)
        """The env inside has been set back to that turn."""

    def close(self) -> None:
        self.env.close()
        for layer in layers(self.env):  # SuperSuit's caches would keep every env alive
            for method in ("observation_space", "action_space"):
                getattr(getattr(type(layer), method, None), "cache_clear", tuple)()


class _PettingZoo(Api):
    def __init__(self, env: Any) -> None:
        if not getattr(env, "possible_agents", None):
            raise InputError("it has no possible_agents; set them in __init__, to every agent that can ever appear")
        super().__init__(env, env.possible_agents)

    def spaces(self, agent: Any) -> tuple[Space[Any], Space[Any]]:
        return self.env.observation_space(agent), self.env.action_space(agent)

    def present(self) -> Sequence[Any]:
        return list(self.env.agents)


class Parallel(_PettingZoo):
    kind = "a PettingZoo parallel env"

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.is_turn_based = any(isinstance(layer, turn_based_aec_to_parallel_wrapper) for layer in layers(env))

    def reset(self, seed: int) -> Step:
        observations, infos = started(self.env.reset(seed=seed))
        return _by_agent(Step(observations, {}, {}, {}, infos))

    def step(self, actions: ByAgent) -> Step:
        return _by_agent(Step(*stepped(self.env.step(actions))))


class TurnByTurn(_PettingZoo):
    kind, is_turn_based = "a PettingZoo AEC env", True

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._has_paid, self._last_seen = False, dict[Any, Any]()

    def reset(self, seed: int) -> Step:
        self.env.reset(seed=seed)
        return self._standing()._replace(rewards={})

    def step(self, actions: ByAgent) -> Step:
        self.env.step(actions[self.mover()])
        return self._standing()

    def mover(self) -> Any:
        return self.env.agent_selection

    def out_of_turn(self) -> ByAgent:
        """An agent that is shown nothing out of turn goes by what it saw last."""
        seen = {agent: self.env.observe(agent) for agent in self.env.agents if agent != self.mover()}
        seen = {agent: self._last_seen.get(agent) if each is None else each for agent, each in seen.items()}
        return {agent: each for agent, each in seen.items() if each is not None}

    def _standing(self) -> Step:
        """Agents that have finished are shown out, which takes a step each, until one has a move to make."""
        env, observations = self.env, dict[Any, Any]()
        step = Step(observations, *map(dict, (env.rewards, env.terminations, env.truncations, env.infos)))
        self._has_paid = self._has_paid or any(env.unwrapped.rewards.values())
        if not self._has_paid and any(env.unwrapped._cumulative_rewards.values()):
            raise InputError("last() gives a reward that was never in `rewards`; set those, and _accumulate_rewards()")
        for agent in env.agents:
            if step.terminated[agent] or step.truncated[agent]:
                observations[agent] = env.observe(agent)
        for _ in range(len(observations)):
            if env.agents and self.mover() in observations:
                env.step(None)
        if env.agents:
            mover = self.mover()
            observations[mover] = self._last_seen[mover] = env.observe(mover)
        return step


class MaskInInfo(gymnasium.Wrapper[Any, Any, Any, Any]):
    """For an env that has its mask only in the method that sb3-contrib's MaskablePPO calls."""

    def reset(self, **arguments: Any) -> Any:
        observation, info = started(self.env.reset(**arguments))
        return observation, {"action_mask": self.get_wrapper_attr("action_masks")(), **info}

    def step(self, action: Any) -> Any:
        *parts, info = stepped(self.env.step(action))
        return *parts, {"action_mask": self.get_wrapper_attr("action_masks")(), **info}


class Single(Api):
    kind = "a Gymnasium env"

    def __init__(self, env: Any, agents: Sequence[str] = ("agent",)) -> None:
        super().__init__(MaskInInfo(env) if env.has_wrapper_attr("action_masks") else env, agents)

    def spaces(self, agent: Any) -> tuple[Space[Any], Space[Any]]:
        return self.env.observation_space, self.env.action_space

    def reset(self, seed: int) -> Step:
        observation, info = started(self.env.reset(seed=seed))
        return Step(self.split(observation), {}, {}, {}, self.split_info(info))

    def step(self, actions: ByAgent) -> Step:
        *parts, info = stepped(self.env.step(self.join(actions)))
        return Step._make([*map(self.split, parts), self.split_info(info)])

    def split(self, value: Any) -> ByAgent:
        return {self.agents[0]: value}

    def split_info(self, info: Any) -> ByAgent:
        return self.split(info)

    def join(self, by_agent: ByAgent) -> Any:
        return by_agent[self.agents[0]]

    def restored(self, turn: int) -> None:
        for layer in layers(self.env):
            if isinstance(layer, gymnasium.wrappers.TimeLimit):
                vars(layer)["_elapsed_steps"] = turn


class Several(Single):
    kind = "a Gymnasium env with a tuple of agents"

    def __init__(self, env: Any) -> None:
        super().__init__(env, [f"agent_{seat}" for seat in range(len(env.action_space))])
        self._present = self.agents

    def reset(self, seed: int) -> Step:
        self._present = self.agents
        return super().reset(seed)

    def step(self, actions: ByAgent) -> Step:
        self._present = list(actions)  # one that has finished stays out, whatever its flags say later
        return super().step(actions)

    def present(self) -> Sequence[Any]:
        return self._present

    def spaces(self, agent: Any) -> tuple[Space[Any], Space[Any]]:
        seat = self.agents.index(agent)
        return self.env.observation_space[seat], self.env.action_space[seat]

    def split(self, value: Any) -> ByAgent:
        """A reward or a flag may be one for all."""
        if not (isinstance(value, _SEQUENCES) or getattr(value, "ndim", 0) > 0):
            return dict.fromkeys(self.agents, value)
        if len(value) != len(self.agents):
            raise InputError(f"it returned {len(value)} values where there should be one for each of {self.agents}")
        return dict(zip(self.agents, value, strict=True))

    def split_info(self, info: Any) -> ByAgent:
        masks = self.split(info.get("action_mask"))
        return {agent: info if mask is None else {**info, "action_mask": mask} for agent, mask in masks.items()}

    def join(self, by_agent: ByAgent) -> Any:
        """It takes an action for every agent, so one that has finished is given any."""
        spaces = zip(self.agents, self.env.action_space, strict=True)
        return tuple(by_agent[agent] if agent in by_agent else space.sample() for agent, space in spaces)


def api_of(env: Any, tuples: Tuples | None) -> Api:
    if not isinstance(env, ENV_TYPES):
        raise InputError(
            f"it made a {type(env).__name__}, but it should make a PettingZoo or Gymnasium env; "
            "the library shimmy converts other kinds"
        )
    try:
        inspect.signature(env.unwrapped.reset).bind(seed=0)
    except TypeError:
        raise InputError("its reset takes no seed; write it as reset(self, seed=None, options=None)") from None
    if not isinstance(env, gymnasium.Env):
        return Parallel(env) if isinstance(env, ParallelEnv) else TurnByTurn(env)
    sees, does = env.observation_space, env.action_space
    are_paired = isinstance(sees, Tuple) and isinstance(does, Tuple) and len(sees) == len(does)
    if tuples == "agents" and not are_paired:
        raise InputError(f"env._tuples_=agents needs two Tuples of one length, but its spaces are {sees} and {does}")
    return Several(env) if are_paired and tuples != "parts" else Single(env)


def layers(env: Any) -> Iterator[Any]:
    """An env and those that it wraps, outermost first."""
    while isinstance(env, ENV_TYPES):
        yield env
        env = vars(env).get("env", vars(env).get("aec_env"))


def restore(env: Any, snapshot: Any, seed: int | None) -> None:
    """With fresh randomness, if there is a `seed` and the env takes one."""
    if seed is not None and "seed" in inspect.signature(env.unwrapped.restore).parameters:
        env.unwrapped.restore(snapshot, seed=seed)
    else:
        env.unwrapped.restore(snapshot)


def started(answer: Any) -> tuple[Any, Any]:
    if not (isinstance(answer, _SEQUENCES) and len(answer) == 2 and isinstance(answer[1], MAPPINGS)):
        raise InputError("its reset should return two values: the observations, and a dict of infos")
    return answer[0], answer[1]


def stepped(answer: Any) -> Any:
    if (count := len(answer) if isinstance(answer, _SEQUENCES) else 1) != 5:
        raise InputError(
            f"its step returned {count} values, but it should return five: "
            "observations, rewards, terminations, truncations and infos"
        )
    return answer


def _by_agent(step: Step) -> Step:
    for index, part in enumerate(step):
        if not isinstance(part, MAPPINGS):
            name = step._fields[index]
            raise InputError(f"its {name} came as a {type(part).__name__}, but should be a dict by agent")
    return step
