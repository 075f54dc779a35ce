"""An env of VMAS (Bettini et al., 2022) as a vector env with several agents."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space


class Vmas(VectorEnv[Any, Any, Any]):
    def __init__(self, env: Any) -> None:
        self._env, env.terminated_truncated, env.dict_spaces = env, True, True
        self.num_envs, self.max_steps, self.metadata = (
            env.num_envs,
            env.max_steps,
            {"autoreset_mode": AutoresetMode.DISABLED},
        )
        self.possible_agents = [agent.name for agent in env.agents]
        self.single_observation_space = _modern(env.get_observation_space(self._observe()))
        self.single_action_space = _modern(env.get_action_space())
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        self._env.seed(int(self.np_random.integers(2**32)))  # all envs of a process share its generators
        if options and "reset_mask" in options:
            for game in np.flatnonzero(options["reset_mask"]).tolist():
                self._env.reset_at(game, return_observations=False)
        else:
            self._env.reset(return_observations=False)
        return _arrays(self._observe()), {}

    def step(self, actions: Mapping[str, Any]) -> Any:
        *parts, _ = self._env.step(dict(actions))
        return *map(_arrays, parts), {}

    def _observe(self) -> Any:
        return self._env.get_from_scenario(get_observations=True, get_rewards=False, get_infos=False, get_dones=False)[
            0
        ]


def is_vmas(env: Any) -> bool:
    return isinstance(env, getattr(sys.modules.get("vmas.simulator.environment"), "Environment", ()))


def _arrays(tensors: Any) -> Any:
    if isinstance(tensors, Mapping):
        return {key: _arrays(each) for key, each in tensors.items()}
    return tensors.numpy(force=True)


def _modern(space: Any) -> spaces.Space[Any]:
    """VMAS has the spaces of Gym, which Gymnasium has replaced."""
    match type(space).__name__:
        case "Dict":
            return spaces.Dict([(key, _modern(each)) for key, each in space.items()])
        case "Discrete":
            return spaces.Discrete(space.n)
        case "MultiDiscrete":
            return spaces.MultiDiscrete(space.nvec)
    return spaces.Box(space.low, space.high, dtype=space.dtype)
