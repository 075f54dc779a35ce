"""What a stored policy or replay may have us import and call. People share those as data."""

import contextlib
import hashlib
import importlib.machinery
import importlib.util
import json
import os
import re
import sys
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import platformdirs
from gymnasium.vector import VectorEnv

from gridarena.envs.custom.apis import ENV_TYPES
from gridarena.envs.game import Game
from gridarena.envs.registry import locate
from gridarena.errors import InputError
from gridarena.files import write_atomically

VARIABLE = "GRIDARENA_TRUST"
_LIBRARIES = ("gridarena", "gymnasium", "pettingzoo", "supersuit")
_TEST_MODULE = re.compile(r"\.test|_test\b")
_LIBRARY_FUNCTION = re.compile(r"gymnasium\.make|gridarena\.envs\.gymnasium_env|supersuit\.(?!\w*vec)\w+_v\d+")
_PETTINGZOO_NAMES = ("env", "raw_env", "parallel_env")  # as its convention has them, in any package
_NO_STATE_FOLDER = (OSError, RuntimeError)  # the second is for a user who has no home

_notes: set[str] = set()  # this process's, which hold even if they could not be written


def remember(targets: Iterable[str]) -> None:
    """Trust from now on these dotted paths, which the user has named for training, in the files where they are now."""
    for target in map(str, targets):
        if target.partition(".")[0] in sys.stdlib_module_names or _is_remembered(target):
            continue
        _notes.add(note := _note(target))
        with contextlib.suppress(*_NO_STATE_FOLDER):
            write_atomically(_path_of(note), note.encode())


def require_importable(target: Any) -> None:
    """Refuse a stored dotted path that is neither a library's nor the user's. This imports nothing."""
    name = str(target)
    if not _may_import(name):
        module = name if ".__main__" in name else name.rpartition(".")[0]
        raise _refusal(f"it would import {name}, which you have not named", module or name)


def require_env(stored: Mapping[str, Any], changes: Mapping[str, Any]) -> None:
    """Refuse a stored `env` section that would run something else. The `changes` to it are the user's own."""
    section = {key: value for key, value in stored.items() if key not in changes}
    targets = [section["_target_"]] if "_target_" in section else []
    if isinstance(wrappers := section.get("wrappers"), list):
        targets += [each.get("_target_") for each in wrappers if isinstance(each, Mapping)]
    if str({**stored, **changes}.get("_target_")).partition(".")[0] in _LIBRARIES:
        _require_registered(section)
    for target in targets:
        require_importable(target)
        if not _may_call(target):
            raise _refusal(f"it would call {target}, which is not an env or a wrapper", target)


def _require_registered(options: Mapping[str, Any]) -> None:
    """A registry imports the module of an id such as `module:Env-v0`, and calls an entry point."""
    for key, value in options.items():
        module, colon, _ = str(value).partition(":")
        if key.endswith("entry_point"):
            raise InputError(f"its option {key} names something to call, which a stored env may not do")
        if key in ("id", "env_id") and colon and not _may_import(module):
            raise _refusal(f"it would import {module}, which you have not named", module)


def _may_import(name: str) -> bool:
    if name in _listed() or _is_remembered(name):
        return True
    if ".__main__" in name:
        return False
    return _is_within(name, _listed()) or (_is_within(name, _LIBRARIES) and not _TEST_MODULE.search(name))


def _may_call(target: str) -> bool:
    found = locate(target, "its env")
    if target in _listed():
        return True
    if isinstance(found, type):
        return issubclass(found, (Game, VectorEnv, *ENV_TYPES))
    if _is_remembered(target) or _LIBRARY_FUNCTION.fullmatch(target) or target.rpartition(".")[2] in _PETTINGZOO_NAMES:
        return True
    return _is_within(str(getattr(found, "__module__", None)), _listed())  # and not one that such a module imports


def _refusal(problem: str, name: str) -> InputError:
    return InputError(f"{problem}. If you trust it, set {VARIABLE}={','.join([*_listed(), name])}")


def _listed() -> list[str]:
    return os.environ.get(VARIABLE, "").replace(",", " ").split()


def _is_within(name: str, packages: Collection[str]) -> bool:
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


def _is_remembered(target: str) -> bool:
    note = _note(target)
    try:
        return note in _notes or _path_of(note).read_bytes() == note.encode()
    except _NO_STATE_FOLDER:
        return False


def _note(target: str) -> str:
    """A dotted path, and the files that importing it would run. They are found without running them."""
    package, *parts = target.split(".")
    files: list[str | None] = []
    with contextlib.suppress(ImportError, ValueError):
        spec = None if package == "__main__" else importlib.util.find_spec(package)  # that one has run already
        while spec:
            files.append(spec.origin)
            folders = list(spec.submodule_search_locations or ())
            spec = importlib.machinery.PathFinder.find_spec(parts.pop(0), folders) if parts else None
    return json.dumps({"target": target, "files": files})


def _path_of(note: str) -> Path:
    """A file for each note, so that runs side by side need no lock."""
    return platformdirs.user_state_path("gridarena") / "trusted" / f"{hashlib.sha256(note.encode()).hexdigest()}.json"
