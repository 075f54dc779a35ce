"""Nested configs as flat dicts with dotted keys, and back."""

import copy
import json
from collections.abc import Callable, Mapping
from typing import Any

from gridarena.errors import InputError


def flatten(section: Mapping[str, Any], is_leaf: Callable[[Any], bool] = lambda _: False) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in section.items():
        if isinstance(value, Mapping) and not is_leaf(value):
            flat |= {f"{key}.{rest}": leaf for rest, leaf in flatten(value, is_leaf).items()}
        else:
            flat[key] = value
    return flat


def changed(config: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy with some dotted keys set. A dict is merged into the section that it is given for."""
    result = copy.deepcopy(dict(config))
    for key, value in flatten(changes).items():
        *sections, last = key.split(".")
        node = result
        for section in sections:
            if not isinstance(node := node.setdefault(section, {}), dict):
                raise InputError(f"{key}: unknown key; {section} has none below it")
        node[last] = value
    return result


def differing(before: Mapping[str, Any], now: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """The old value and the new one, of each dotted key that has changed."""
    old, new = flatten(before), flatten(now)
    return {key: (old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)}


def shown(value: Any) -> str:
    """As it would be typed."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
