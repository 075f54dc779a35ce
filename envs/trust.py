"""What a stored policy or replay may have us import and call. People share those as data.

A name is followed only to what is plainly a network, a game, an env or a wrapper. Before a module is imported, that is
judged from its source, and before anything is called, from what it is or what its code refers to.
"""

import ast
import importlib.machinery
import importlib.util
import inspect
import os
import re
import sys
import types
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import gymnasium

from gridarena.envs.custom.apis import ENV_TYPES
from gridarena.envs.registry import is_game_class, locate
from gridarena.errors import InputError
from gridarena.imports import is_library

TRUSTED = "GRIDARENA_TRUST"
_FRAMEWORKS = {"torch", "gymnasium", "pettingzoo", "supersuit", "gridarena"}
_OUR_MAKERS = {"gridarena.parallel_env", "gridarena.envs.gymnasium_env", "gymnasium.make"}
_MAKES_AN_ENV = re.compile(r"^(\w+_)?env(_fn)?$")
_DEPTH = 3  # of imports or calls, that are followed


def require_importable(section: Mapping[str, Any], stored_in: Path, is_network: bool = False) -> None:
    """Of a stored `env` or `model` section. It imports nothing."""
    names = [str(target).rpartition(".")[::2] for _, target in _calls(section)]
    if section.get("_target_") == "gymnasium.make" and ":" in str(section.get("id")):
        names.append((section["id"].partition(":")[0], ""))
    for module, name in names:
        if module in sys.modules or _is_trusted(module) or not _spec(module.partition(".")[0]):
            continue  # a package that is missing is reported if it is needed
        if reason := _objection(module, name, stored_in, is_network):
            raise InputError(f"it would import {module}, which {reason}. To allow that, set {TRUSTED}={module}")


def require_harmless(env: Mapping[str, Any], allowed: Mapping[str, Any]) -> None:
    """Refuse a stored `env` section that would call something other than an env, unless the user has `allowed` it."""
    for key, target in _calls(env):
        module = str(target).rpartition(".")[0]
        if key not in allowed and not _is_trusted(module) and not _makes_envs(target):
            raise InputError(
                f"its env is made by calling {target}, which does not look like an env or a wrapper; "
                f"to allow that call, set {TRUSTED}={module}"
                + f", or give evaluate env._target_={target}"
                * (key == "_target_")
            )


def _calls(section: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """Each target, behind the key that sets it."""
    wrappers = section.get("wrappers")
    calls = [("_target_", section["_target_"])] if "_target_" in section else []
    listed = wrappers if isinstance(wrappers, list) else []
    return calls + [("wrappers", each.get("_target_")) for each in listed if isinstance(each, Mapping)]


def _is_trusted(module: str) -> bool:
    return any(f"{module}.".startswith(f"{each}.") for each in os.environ.get(TRUSTED, "").split(",") if each)


def _objection(module: str, name: str, stored_in: Path, is_network: bool) -> str | None:
    parts = module.split(".")
    if parts[0] in sys.stdlib_module_names or "__main__" in parts:
        return "is a program, or part of Python itself"
    if parts[0] in _FRAMEWORKS - {"torch"}:
        return None
    if (tree := _source(module)) is None:
        return "has no Python source here"
    homes = {Path(entry).resolve() for entry in sys.path}
    if stored_in.resolve() not in homes and stored_in.resolve() in Path(_spec(module).origin).resolve().parents:
        return "came with it, in its own folder"
    if name and not {name, "*", "__getattr__"} & set(_bound_names(tree, is_network)):
        return f"defines no {'class ' * is_network}{name}"
    return None if _uses_a_framework(module, _DEPTH, set()) else f"uses none of {', '.join(sorted(_FRAMEWORKS))}"


def _spec(module: str) -> Any:
    """As `find_spec` would give it, but without importing the packages above it."""
    package, _, name = module.rpartition(".")
    if not package:
        return importlib.util.find_spec(name) if name.isidentifier() and name != "__main__" else None
    places = (parent := _spec(package)) and parent.submodule_search_locations
    return importlib.machinery.PathFinder.find_spec(name, list(places)) if places else None


def _source(module: str) -> ast.Module | None:
    origin = str((spec := _spec(module)) and spec.origin)
    return ast.parse(Path(origin).read_bytes()) if origin.endswith(".py") else None


def _bound_names(tree: ast.Module, only_classes: bool) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.ClassDef(name) | ast.Name(name, ast.Store()) | ast.FunctionDef("__getattr__" as name):
                yield name
            case ast.FunctionDef(name) if not only_classes:
                yield name
            case ast.ImportFrom(names=aliases):
                yield from (alias.asname or alias.name for alias in aliases)


def _uses_a_framework(module: str, depth: int, seen: set[str]) -> bool:
    """Itself, or through the modules that it imports."""
    if (package := module.partition(".")[0]) in _FRAMEWORKS:
        return True
    if not depth or module in seen or package in sys.stdlib_module_names or (tree := _source(module)) is None:
        return False
    inside, imported = module.split(".") + ["__init__"] * bool(_spec(module).submodule_search_locations), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = ".".join(filter(None, [*inside[: -node.level], node.module]))
            imported += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return any(_uses_a_framework(each, depth - 1, seen | {module}) for each in imported)


def _makes_envs(target: Any) -> bool:
    found = locate(target, "its env")
    if target in _OUR_MAKERS or target.rpartition(".")[0] == "supersuit":
        return True
    if inspect.isfunction(found) and not _MAKES_AN_ENV.match(target.rpartition(".")[2]):
        is_users = not is_library(Path(found.__code__.co_filename)) and not found.__module__.startswith("gridarena")
        return is_users and _refers_to_an_env(found, _DEPTH)
    return _refers_to_an_env(found, _DEPTH)


def _refers_to_an_env(found: Any, depth: int) -> bool:
    """Whether it is the class of one, or a function whose code names such a class or such a function."""
    if inspect.isclass(found):
        return is_game_class(found) or issubclass(found, ENV_TYPES)
    if not (depth and inspect.isfunction(found)):
        return False
    names = found.__code__.co_names
    if found is gymnasium.make or any(
        name.endswith(("parallel_env", "raw_env")) or name == "supersuit" for name in names
    ):
        return True
    referred = [cell.cell_contents for cell in found.__closure__ or ()]
    referred += [found.__globals__.get(name, sys.modules.get(name)) for name in names]
    for _ in range(2):  # as in package.module.Name
        referred += [vars(each).get(name) for each in referred if isinstance(each, types.ModuleType) for name in names]
    return any(_refers_to_an_env(each, depth - 1) for each in referred)
