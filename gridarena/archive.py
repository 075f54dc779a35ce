"""Nested arrays and JSON as the bytes of one safetensors file, with a checksum. Nothing is pickled."""

import base64
import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from gridarena.arrays import Array
from gridarena.errors import InputError

_TREE, CHECKSUM = "tree.json", "sha256"


class DamagedError(Exception):
    """The bytes are not those that `pack` returned."""


def pack(tree: Any) -> bytes:
    arrays: dict[str, Array] = {}
    arrays[_TREE] = np.frombuffer(json.dumps(_encode(tree, arrays)).encode(), np.uint8)
    return safetensors.numpy.save({**arrays, CHECKSUM: checksum(arrays)})


def unpack(content: bytes) -> Any:
    try:
        arrays = safetensors.numpy.load(content)
    except (SafetensorError, KeyError, ValueError) as error:
        raise DamagedError(str(error)) from None
    if not np.array_equal(arrays.pop(CHECKSUM, ()), checksum(arrays)):
        raise DamagedError("its checksum does not match")
    return json.loads(arrays[_TREE].tobytes(), object_hook=lambda node: _decode(node, arrays))


def checksum(arrays: Mapping[str, Array]) -> Array:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.tobytes())
    return np.frombuffer(digest.digest(), np.uint8)


def _encode(node: Any, arrays: dict[str, Array]) -> Any:
    """What JSON lacks becomes a dict of one key that starts with `$`, so a foreign snapshot returns as it was."""
    if isinstance(node, np.generic):
        return {"$scalar": _encode(np.asarray(node), arrays)}
    if node is None or isinstance(node, str | int | float):
        return node
    if isinstance(node, list):
        return [_encode(item, arrays) for item in node]
    if isinstance(node, np.ndarray) and node.dtype.kind in "biuf":
        arrays[name := str(len(arrays))] = np.asarray(node, order="C")
        return {"$array": name}
    if isinstance(node, np.ndarray) and node.dtype == object and node.ndim == 1:
        return {"$objects": _encode(list(node), arrays)}
    if isinstance(node, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in node):
            return {key: _encode(value, arrays) for key, value in node.items()}
        return {"$dict": _encode([list(item) for item in node.items()], arrays)}
    if isinstance(node, tuple | set):
        return {"$tuple" if isinstance(node, tuple) else "$set": _encode(list(node), arrays)}
    if isinstance(node, bytes):
        return {"$bytes": base64.b64encode(node).decode()}
    raise InputError(
        f"a snapshot holds a {type(node).__name__}, which cannot be saved without pickle; allowed are numbers, "
        "text, bytes, None, numeric arrays, and lists, tuples, sets and dicts of these"
    )


def _decode(node: dict[str, Any], arrays: Mapping[str, Array]) -> Any:
    match node:
        case {"$array": name}:
            return arrays[name]
        case {"$scalar": array}:
            return array[()]
        case {"$objects": items}:
            return np.fromiter(items, object, len(items))
        case {"$dict": items}:
            return dict(items)
        case {"$tuple": items}:
            return tuple(items)
        case {"$set": items}:
            return set(items)
        case {"$bytes": text}:
            return base64.b64decode(text)
    return node
