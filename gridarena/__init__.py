"""Train and judge agents in grid games."""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from gridarena.api import Run, evaluate, rllib_config, train
    from gridarena.envs.registry import parallel_env
    from gridarena.errors import InputError
    from gridarena.evaluation.replays import load_replay
    from gridarena.models.storage import load_policy
    from gridarena.training.collect.rollout import Rollout

__all__ = [
    "InputError",
    "Rollout",
    "Run",
    "evaluate",
    "load_policy",
    "load_replay",
    "parallel_env",
    "rllib_config",
    "train",
]
__version__ = "0.1.0"

# Imported on first use, so that a game does not load torch and `--help` loads neither.
_HOMES = {
    **dict.fromkeys(("Run", "evaluate", "rllib_config", "train"), "gridarena.api"),
    "Rollout": "gridarena.training.collect.rollout",
    "InputError": "gridarena.errors",
    "load_policy": "gridarena.models.storage",
    "load_replay": "gridarena.evaluation.replays",
    "parallel_env": "gridarena.envs.registry",
}

gymnasium.register("gridarena/Snake-v0", "gridarena.envs:SnakeEnv")
for _name in ("mini_pacman", "pacman", "mini_pacman_with_coins", "pacman_with_coins"):
    _id = f"gridarena/{_name.title().replace('_', '')}-v0"
    gymnasium.register(_id, "gridarena.envs:gymnasium_env", kwargs={"name": _name})


def __getattr__(name: str) -> Any:
    if name in ("envs", "rllib"):
        return importlib.import_module(f"gridarena.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'gridarena' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
