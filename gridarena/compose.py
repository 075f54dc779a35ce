"""From `key=value` overrides to a command's config, through Hydra."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import hydra
import yaml
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.singleton import Singleton
from hydra.core.utils import JobRuntime
from hydra.errors import HydraException
from hydra.version import VersionBase
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from gridarena.errors import InputError

CONFIGS = Path(__file__).parent / "configs"
_PATHS = (
    "run_dir",
    "out",
    "init_from",
    "mirror",
    "policy",
    "player",
    "file",
    "replay.from",
    "looks.color",
    "looks.author",
)
_LISTS_OF_PATHS = (
    "files",
    "runs",
    "against",
    "names",
    "metrics",
    "players",
    "opponents.players",
    "evaluation.opponents",
    "replay.files",
    "cluster.code",
)


def composed(command: str, overrides: Sequence[str], **values: Any) -> dict[str, Any]:
    """`values` are set as they are, with no parsing. A Hydra app around the caller is left as it was."""
    if strays := [each for each in overrides if not isinstance(each, str)]:
        raise InputError(f"an override should be a string such as 'algo.lr=0.001', and not {strays[0]!r}")
    with mock.patch.dict(Singleton._instances):
        for own in (GlobalHydra, HydraConfig, JobRuntime, VersionBase):
            Singleton._instances.pop(own, None)
        try:
            with hydra.initialize_config_dir(str(CONFIGS), version_base="1.3"):
                config = hydra.compose(command, allow_any_key(overrides))
        except (HydraException, yaml.YAMLError) as error:
            raise InputError(str(error)) from None
        config.update(dict.fromkeys(values))
        return resolved(config) | values


def resolved(config: DictConfig) -> dict[str, Any]:
    try:
        given: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
    return dict(given)


def allow_any_key(arguments: Sequence[str]) -> list[str]:
    """Let Hydra set keys that no YAML file lists, and keep paths as they were typed.

    The typed schemas then judge every key. Unlike Hydra, they know the options of a user's game, and can say
    which keys are allowed.
    """
    groups = {folder.name for folder in CONFIGS.iterdir() if folder.is_dir()}

    def rewritten(argument: str) -> str:
        key, equals, value = argument.partition("=")
        if not equals or not re.fullmatch(r"[\w.]+", key) or key in groups or key.startswith("hydra."):
            return argument
        is_path = key in _PATHS or "/" in value or not value.isascii()
        if is_path and value != "null" and not re.search(r"^[\[{]|['\"$,]|\\$", value):
            value = f"'{value}'"  # Hydra would read 1.10 as a number, and refuse brackets and accents
        elif key in _LISTS_OF_PATHS and re.fullmatch(r"\[[^'\"$\[\]]+\]", value):
            value = "[" + ",".join(f"'{name.strip()}'" for name in value[1:-1].split(",")) + "]"
        return f"++{key}={value}"

    return [rewritten(argument) for argument in arguments]
