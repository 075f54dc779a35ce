"""Users' hooks: any objects with some of the methods named here. An `RLlibCallback` is one."""

import collections
import copy
import inspect
import sys
from collections.abc import Iterable, Mapping
from typing import Any, Self

from gridarena import archive
from gridarena.envs.registry import locate
from gridarena.errors import InputError

ON_ROLLOUTS = ("shape_rewards", "measure")
EVENTS = (
    *("on_algorithm_init", "on_train_result", "on_evaluate_start", "on_evaluate_end"),
    *("on_checkpoint_saved", "on_checkpoint_loaded"),
)


class Hooks:
    def __init__(self, by_name: Mapping[str, Any] | None = None) -> None:
        self._by_name = dict(by_name or {})

    @classmethod
    def of(cls, configured: Iterable[Mapping[str, Any]], given: Iterable[Any] = ()) -> Self:
        """Those of a config's `hooks`, and then objects or classes from Python. Each is named after its class."""
        hooks = [_made(entry, f"hooks.{index}") for index, entry in enumerate(configured)]
        hooks += [hook() if inspect.isclass(hook) else hook for hook in given]
        by_name, counts = {}, collections.Counter[str]()
        for hook in hooks:
            counts[name := type(hook).__name__] += 1
            _check(hook, name)
            by_name[f"{name} {counts[name]}" if counts[name] > 1 else name] = hook
        return cls(by_name)

    @property
    def names(self) -> list[str]:
        return list(self._by_name)

    @property
    def modules(self) -> list[str]:
        """Those that another machine has to be able to import. A script's or a notebook's classes travel whole."""
        return [name for hook in self._by_name.values() if (name := type(hook).__module__) != "__main__"]

    def for_rollouts(self) -> Self:
        """Copies of the hooks that go with each collector."""
        try:
            return type(self)(copy.deepcopy({name: hook for name, hook in self._by_name.items() if _is_played(hook)}))
        except TypeError as error:
            raise InputError(f"hooks: one with {' or '.join(ON_ROLLOUTS)} is copied to each Learner: {error}") from None

    def methods(self, method: str) -> dict[str, Any]:
        """By the hooks' names."""
        return {name: getattr(hook, method) for name, hook in self._by_name.items() if method in _own_names(hook)}

    def state(self) -> dict[str, Any]:
        """Each hook's `state`, as arrays and JSON."""
        return {name: _stored(name, getattr(hook, "state", {})) for name, hook in self._by_name.items()}

    def load(self, states: Mapping[str, Any]) -> None:
        for name, hook in self._by_name.items():
            if name in states and (states[name]["values"] or hasattr(hook, "state")):
                hook.state = _restored(states[name], getattr(hook, "state", {}))


def _made(entry: Mapping[str, Any], key: str) -> Any:
    kind = locate(entry.get("_target_"), f"{key}._target_")
    options = {name: value for name, value in entry.items() if name != "_target_"}
    try:
        return kind(**copy.deepcopy(options))
    except TypeError as error:
        raise InputError(f"{key}: {entry['_target_']} cannot be made from {options}: {error}") from None


def _own_names(hook: Any) -> set[str]:
    """Less the empty methods of `RLlibCallback`."""
    return {
        name for kind in type(hook).__mro__ if kind.__module__ != "ray.rllib.callbacks.callbacks" for name in vars(kind)
    }


def _is_played(hook: Any) -> bool:
    return not _own_names(hook).isdisjoint(ON_ROLLOUTS)


def _check(hook: Any, name: str) -> None:
    events = sorted(each for each in _own_names(hook) if each.startswith("on_") and callable(getattr(hook, each)))
    if unknown := [event for event in events if event not in EVENTS]:
        raise InputError(
            f"hooks: {name}.{unknown[0]} would never be called. The events are {', '.join(EVENTS)}; "
            f"the games are not played episode by episode, and are seen through {' and '.join(ON_ROLLOUTS)}"
        )
    if events and _is_played(hook):
        raise InputError(
            f"hooks: {name}.{events[0]} would run in the command's process, and its rollout methods on a copy in "
            "each Learner. They could share nothing, so make two hooks of it"
        )
    if not events and not _is_played(hook):
        raise InputError(f"hooks: {hook!r} should have one of the methods {', '.join((*ON_ROLLOUTS, *EVENTS))}")
    _stored(name, getattr(hook, "state", {}))


def _is_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def _stored(name: str, state: Any) -> dict[str, Any]:
    if not isinstance(state, dict):
        raise InputError(f"hooks: {name}.state is checkpointed, and should be a dict, not a {type(state).__name__}")
    values = {key: value.numpy(force=True) if _is_tensor(value) else value for key, value in state.items()}
    try:
        archive.pack(values)
    except InputError as error:
        raise InputError(f"hooks: {str(error).replace('a snapshot', f'{name}.state')}") from None
    return {"values": copy.deepcopy(values), "tensors": [key for key, value in state.items() if _is_tensor(value)]}


def _restored(stored: Mapping[str, Any], fresh: dict[Any, Any]) -> dict[Any, Any]:
    """Into the hook's own dict, which keeps its kind, as a `Counter` does; and a tensor keeps its device."""
    import torch

    values = copy.deepcopy(stored["values"])
    for key in stored["tensors"]:
        values[key] = torch.as_tensor(values[key], device=getattr(fresh.get(key), "device", None))
    fresh.clear()
    dict.update(fresh, values)
    return fresh
