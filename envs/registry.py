"""Games by name, and by the `env` section of a config."""

import contextlib
import importlib
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, cast

from gridarena.envs.adapters.pettingzoo_env import GameEnv
from gridarena.envs.custom.stored import FORMAT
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


@contextlib.contextmanager
def refusing_exit(who: str) -> Iterator[None]:
    """Around a user's code, whose `sys.exit(0)` would pass for a command's success."""
    try:
        yield
    except SystemExit as error:
        if hasattr(error, "ray_terminate_msg"):  # Ray is ending this worker, which is no fault of that code
            raise
        raise InputError(f"{who} called sys.exit({error.code!r}); it should return, or raise an error") from error


def locate(target: Any, key: str) -> Any:
    """The object that a config names by its dotted path."""
    with refusing_exit(f"{key}: the module of {target}"):
        try:
            module, _, name = target.rpartition(".")
            return getattr(importlib.import_module(module), name)
        except (ImportError, AttributeError, ValueError, TypeError) as error:
            raise InputError(
                f"{key}: cannot import {target!r} ({error}); it should be a dotted path, such as package.module.Name"
            ) from None


def make_source(config: Mapping[str, Any], changes: Mapping[str, Any] | None = None) -> Source:
    """What the `env` section of a config describes, with some `changes` to it.

    That is a registered game by `name`, or by `_target_` a `Game` class or what makes a user's env.
    """
    changes = changes or {}
    if "wrappers" in {**config, **changes} and "_target_" not in {**config, **changes}:
        config = {"_target_": "gridarena.parallel_env", **config}
    path = changes.get("_target_", config.get("_target_"))
    target = game_class(config.get("name")) if path is None else locate(path, "env._target_")
    if is_game_class(target):
        amended = target.amend(config, changes)
        options = {key: value for key, value in amended.items() if key not in ("name", "_target_", FORMAT)}
        with refusing_exit(str(path)):
            game: Source = target.create(options, "env")
        return game
    kind = getattr(target, "_source_class_", "gridarena.envs.custom.source.CustomSource")
    source: Source = locate(kind, "env._target_")({**config, **changes})
    return source


def env_of(source: Source, render_mode: str | None = None) -> Any:
    """A game's PettingZoo env, or a user's own env inside its wrappers."""
    if isinstance(source, Game):
        return GameEnv(source, render_mode)
    return cast(Any, source).maker.make(**{"render_mode": render_mode} if render_mode else {}).env


def targets_in(section: Mapping[str, Any]) -> list[str]:
    """The dotted paths that another machine has to be able to import, for a config's `env` or `model`."""
    module, colon, _ = str(section.get("id")).partition(":")  # as Gymnasium reads an id
    paths = [each.get("_target_") for each in (section, *section.get("wrappers", ())) if isinstance(each, Mapping)]
    return [path for path in (*paths, colon and module) if path]


def is_custom(config: Mapping[str, Any]) -> bool:
    """Whether an `env` section is of a user's env, and not of a `Game`."""
    return "_target_" in config and not is_game_class(locate(config["_target_"], "env._target_"))


def is_game_class(target: Any) -> bool:
    return isinstance(target, type) and issubclass(target, Game)
