"""Bringing a checkpoint of an earlier format up to the present one."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gridarena.envs.registry import is_custom
from gridarena.envs.sim.snapshots import NOWHERE
from gridarena.errors import require_format
from gridarena.models.places import CHECKPOINT_FORMAT
from gridarena.training.config import from_format_1


def upgraded(checkpoint: dict[str, Any], what: str) -> dict[str, Any]:
    """In the present format. `what` names it, should it be from a later gridarena."""
    if checkpoint["format"] == 1:
        checkpoint = checkpoint | {"format": 2, "algorithm": _algorithm_from_1(checkpoint["algorithm"])}
        checkpoint["config"] = from_format_1(checkpoint["config"])
        if is_custom(env := checkpoint["config"]["env"]):  # its weights are for the only reading that there was
            checkpoint["config"] = checkpoint["config"] | {"env": env | {"_layout_": "whole", "_roles_": "one"}}
    require_format(checkpoint["format"], CHECKPOINT_FORMAT, what)
    return checkpoint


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
