"""Bringing what an earlier release stored up to the present format, as it is read.

A key that is new to the config needs an entry here, with the value that keeps an earlier run's behaviour.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gridarena.envs.custom.stored import env_from_format_2
from gridarena.envs.registry import is_custom
from gridarena.envs.sim.snapshots import NOWHERE
from gridarena.errors import require_format
from gridarena.keys import changed
from gridarena.models.places import CHECKPOINT_FORMAT

CONFIG_FORMAT = 3
_NEW_IN_2: dict[str, Any] = {
    "algo": {
        "_target_": "gridarena.training.algorithms.ppo.PPO",
        "options": {},
        "entropy_anneal_steps": None,
        "precision": "float32",
        "optimizer": "adam",
        "symmetric": False,
        "teacher": None,
        "imitation": 0.5,
    },
    "opponents": {"players": []},
    "replay": {"from": None},
    "evaluation": {"every_steps": None},
    "mirror": None,
    "hooks": [],
    "tensorboard": False,
    "objective": "eval/strength",
}
_NEW_IN_3: dict[str, Any] = {
    "algo": {
        "normalise_observations": False,
        "normalise_returns": False,
        "lr_final_share": 1.0,
        "entropy_final_share": 1.0,
        "anneal_seconds": None,
        "regularisation": 0.0,
        "renewals": 8.0,
        "momentum": 0.9,
    },
    "env_mix": [],
    "opponents": {"teammates": [], "teammate_share": 0.5},
}
_NEW_IN_BATTLESNAKE = {"low_health_reward": 0.0, "territory": False, "three_actions": False}


def upgraded_config(config: Mapping[str, Any], version: Any) -> dict[str, Any]:
    """A sweep's best.yaml of format 1 does not tell its version, so what is missing is filled in for any."""
    require_format(version, CONFIG_FORMAT, "this config")
    upgraded = _filled(_filled(config, _NEW_IN_2), _NEW_IN_3)
    if version == 1:
        upgraded = changed(upgraded, _changes_from_1(upgraded))
    return _from_2(upgraded) if version <= 2 else upgraded


def _filled(config: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    filled = dict(new) | dict(config)
    for key, added in new.items():
        if isinstance(added, dict) and isinstance(filled[key], dict):
            filled[key] = added | filled[key]
    return filled


def _from_2(config: dict[str, Any]) -> dict[str, Any]:
    algo = dict(config["algo"])
    for name in ("lr", "entropy"):
        if isinstance(last := algo[f"{name}_final"], Mapping):
            algo[f"{name}_final"] = min(algo[name], last["at_most"])
    env = config["env"]
    return config | {"algo": algo, "env": env_from_format_2(env) if is_custom(env) else env}


def _changes_from_1(config: Mapping[str, Any]) -> dict[str, Any]:
    algo, env = config["algo"], config["env"]
    changes: dict[str, Any] = {f"algo.{key}_final": min(algo[key], algo[f"{key}_final"]) for key in ("lr", "entropy")}
    if algo["critic"] == "central":  # it saw only the teammates
        changes["algo.critic"] = "teammates"
    if is_custom(env):  # its weights are for the only reading that there was
        changes["env"] = {"_layout_": "whole", "_roles_": "one"}
    elif env.get("name") == "battlesnake":
        changes["env"] = _NEW_IN_BATTLESNAKE | env
    return changes


def choices_of(config: Mapping[str, Any]) -> dict[str, Any]:
    """The files of Hydra's groups that a config came from, as far as its values tell. For one that names none."""
    env, module = config["env"], config["algo"]["_target_"].rpartition(".")[0]
    choices = {"safety": config["safety"]["method"]}
    if "_target_" not in env:
        choices["env"] = env.get("name")
    if module.startswith("gridarena."):
        choices["algo"] = module.rpartition(".")[2]
    return choices


def upgraded_checkpoint(checkpoint: dict[str, Any], what: str) -> dict[str, Any]:
    """`what` names it, should it be from a later gridarena."""
    require_format(version := checkpoint["format"], CHECKPOINT_FORMAT, what)
    algorithm = _algorithm_from_1(checkpoint["algorithm"]) if version == 1 else checkpoint["algorithm"]
    if league := algorithm.get("league"):  # formats 1 and 2 kept ratings from the games of training
        members = [{key: value for key, value in each.items() if key != "rating"} for each in league["members"]]
        algorithm = algorithm | {"league": league | {"members": members}}
    config = upgraded_config(checkpoint["config"], version)
    return checkpoint | {"format": CHECKPOINT_FORMAT, "config": config, "algorithm": algorithm}


def _algorithm_from_1(old: Mapping[str, Any]) -> dict[str, Any]:
    counters = ("agent_steps", "updates", "stage", "multiplier", "collisions")
    return {
        "counters": {name: old[name] for name in counters if name in old},
        **{name: old[name] for name in ("weights", "moments", "league")},
        "collectors": [_collector_from_1(runner["sampler"]) for runner in old["runners"]],
    }


def _collector_from_1(old: Mapping[str, Any]) -> dict[str, Any]:
    """The games in progress, the retries and the pool go on. New games come from new generators.

    Format 1 kept moves that were waiting for a late reward, and failures that were yet to enter the pool, for a turn
    or two. Nothing waits now, so those few samples are not learnt from.
    """
    pool = old.get("replay", old).get("pool")
    state: dict[str, Any] = {"pool": pool} if pool else {}
    if "games" in old:
        nobody = np.zeros_like(old["learning"])
        state["games"] = {
            **{name: old[name] for name in ("returns", "costs", "opponent", "learning")},
            "open": nobody,
            "waiting": nobody,
            "last_seen": [],
            "snapshots": old["games"],
            "failure_replay": _failure_replay_from_1(old["replay"]) if old["replay"]["recent"] else None,
        }
    return state


def _failure_replay_from_1(old: Mapping[str, Any]) -> dict[str, Any]:
    place, number, seat = np.where(old["replaying"], [*old["ticket"].T, old["seat"]], NOWHERE)
    return {
        "place": place,
        "number": number,
        "seat": seat,
        "clock": np.array([old["clock"]]),
        "began": old["began"],
        "lost": old["lost"],
        "is_fit": old["recent"]["may_replay"],
        "recent": old["recent"],
    }
