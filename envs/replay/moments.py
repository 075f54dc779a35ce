"""Saving and restoring an env together with the wrappers around it."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

from gridarena.envs.custom.apis import layers, restore
from gridarena.errors import InputError

# SuperSuit's frame stack and Gymnasium's, and Gymnasium's time limit
_STATE = ("stack", "reset_flag", "obs_queue", "_elapsed_steps")


class Moment(NamedTuple):
    snapshot: Any
    wrappers: list[dict[str, Any]]
    shown: Any
    """The observations and infos that had come out of the wrappers."""


def require_snapshots(env: Any) -> None:
    if not (hasattr(env.unwrapped, "snapshot") and hasattr(env.unwrapped, "restore")):
        raise InputError(f"FailureReplay: {type(env.unwrapped).__name__} has no snapshot() and restore() methods")


def save(env: Any, shown: Any) -> Moment | None:
    """None if the env holds that this moment is not worth a retry."""
    if hasattr(env.unwrapped, "may_replay") and not env.unwrapped.may_replay():
        return None
    wrappers = [{name: vars(each)[name] for name in _STATE if name in vars(each)} for each in _wrappers(env)]
    return Moment(env.unwrapped.snapshot(), *copy.deepcopy((wrappers, shown)))


def load(env: Any, moment: Moment, seed: int) -> Any:
    """Into an env that has just been reset. Returns what was shown."""
    snapshot, wrappers, shown = copy.deepcopy(moment)  # the pool will need it again
    restore(env, snapshot, seed)
    for wrapper, state in zip(_wrappers(env), wrappers, strict=True):
        vars(wrapper).update(state)
    return shown


def _wrappers(env: Any) -> Iterator[Any]:
    """SuperSuit keeps its state in modifiers, one for each agent."""
    for layer in list(layers(env))[:-1]:
        yield layer
        yield from vars(layer).get("modifiers", {}).values()
        yield from filter(None, [vars(layer).get("modifier")])
