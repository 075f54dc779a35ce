"""Games by name, and by the `env` section of a config."""

import importlib
from collections.abc import Mapping
from typing import Any, TypeVar

from gridarena.envs.adapters.pettingzoo_env import GameEnv
from gridarena.envs.game import Game
from gridarena.envs.source import Source
from gridarena.errors import InputError

G = TypeVar("G", bound=type[Game[Any, Any]])

_GAMES: dict[str, type[Game[Any, Any]]] = {}


def register_game(game: G) -> G:
    """A class decorator that makes a game known under its `name`."""
    known = _GAMES.get(game.name, game)
    if known.__qualname__ != game.__qualname__:  # the same class again is a module that was reloaded
        raise InputError(f"the name {game.name!r} is taken by {known.__module__}.{known.__qualname__}")
    _GAMES[game.name] = game
    return game


def game_names() -> list[str]:
    return sorted(_GAMES)


def game_class(name: Any) -> type[Game[Any, Any]]:
    if not isinstance(name, str) or name not in _GAMES:
        raise InputError(f"there is no game {name!r}; the games are {', '.join(game_names())}")
    return _GAMES[name]


def make_game(name: str, options: Mapping[str, Any]) -> Game[Any, Any]:
    return game_class(name).create(options)


def parallel_env(name: str, *, render_mode: str | None = None, **options: Any) -> GameEnv:
    """A registered game as a PettingZoo `ParallelEnv`."""
    return GameEnv(make_game(name, options), render_mode)


def locate(target: Any, key: str) -> Any:
    """The object that a config names by its dotted path."""
    try:
        module, _, name = target.rpartition(".")
        return getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(
            f"{key}: cannot import {target!r} ({error}); it should be a dotted path, such as package.module.Name"
        ) from None


def make_source(config: Mapping[str, Any], changes: Mapping[str, Any] | None = None) -> Source:
    """What the `env` section of a config describes, with some `changes` to it.

    That is a registered game by `name`, or by `_target_` a `Game` class or a maker of a `ParallelEnv`.
    """
    changes = changes or {}
    path = changes.get("_target_", config.get("_target_"))
    target = game_class(config.get("name")) if path is None else locate(path, "env._target_")
    merged = target.amend(config, changes) if is_game_class(target) else {**config, **changes}
    options = {key: value for key, value in merged.items() if key not in ("name", "_target_")}
    if is_game_class(target):
        game: Source = target.create(options, "env")
        return game
    from gridarena.envs.adapters.foreign import ForeignSource  # SuperSuit is slow to import

    return ForeignSource(path, options)


def is_game_class(target: Any) -> bool:
    return isinstance(target, type) and issubclass(target, Game)
