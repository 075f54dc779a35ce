"""From `key=value` overrides to a command's config, through Hydra."""

from collections.abc import Sequence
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

from gridarena.arguments import TEXT_KEYS, for_hydra
from gridarena.config_files import CONFIGS, GROUPS, FileConfigSource
from gridarena.errors import InputError
from gridarena.keys import flatten


def composed(command: str, overrides: Sequence[str], **values: Any) -> dict[str, Any]:
    """`values` are set as they are, with no parsing. A Hydra app around the caller is left as it was."""
    if strays := [each for each in overrides if not isinstance(each, str)]:
        raise InputError(f"an override should be a string such as 'algo.lr=0.001', and not {strays[0]!r}")
    with mock.patch.dict(Singleton._instances):
        for own in (GlobalHydra, HydraConfig, JobRuntime, VersionBase):
            Singleton._instances.pop(own, None)
        try:
            with FileConfigSource.in_use(command), hydra.initialize_config_dir(str(CONFIGS), version_base="1.3"):
                config = hydra.compose(command, for_hydra(overrides, GROUPS))
        except (HydraException, yaml.YAMLError) as error:
            raise InputError(str(error)) from None
        config.update(dict.fromkeys(values))
        return resolved(config) | values


def resolved(config: DictConfig) -> dict[str, Any]:
    try:
        given: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
    for key, value in flatten(given).items():
        means_nothing = ("None", "False", "false", *("none", "off") * (key == "mirror"))
        if key in TEXT_KEYS and value in means_nothing:
            raise InputError(f"{key}: {value} would be taken as a name. For no value, type {key}=null")
    return dict(given)
