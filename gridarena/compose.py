"""From `key=value` overrides to a command's config, through Hydra."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, Self
from unittest import mock

import hydra
import yaml
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.singleton import Singleton
from hydra.core.utils import JobRuntime
from hydra.errors import HydraException
from hydra.version import VersionBase
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from gridarena.arguments import TEXT_KEYS, for_hydra
from gridarena.config_files import CONFIGS, GROUPS, File, FileConfigSource
from gridarena.errors import InputError
from gridarena.keys import changed, flatten


class Composed(dict[str, Any]):
    """A command's config, which knows what the user has said from what the shipped files have."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        super().__init__(values)
        self.typed: set[str] = set()
        """The dotted keys that the command line sets, or a file of the user's own."""
        self.of_the_recipe: set[str] = set()
        """Those that the `experiment` sets."""
        self.choices: dict[str, Any] = {}
        """The file that each group has come to."""
        self.typed_groups: list[str] = []
        """Those in which the user has chosen a shipped file."""

    def with_values(self, changes: Mapping[str, Any]) -> Self:
        """A copy with some dotted keys set."""
        other = copy.copy(self)
        other.update(changed(self, changes))
        return other


def composed(command: str, overrides: Sequence[str], **values: Any) -> Composed:
    """`values` are set as they are, with no parsing. A Hydra app around the caller is left as it was."""
    if strays := [each for each in overrides if not isinstance(each, str)]:
        raise InputError(f"an override should be a string such as 'algo.lr=0.001', and not {strays[0]!r}")
    with mock.patch.dict(Singleton._instances):
        for own in (GlobalHydra, HydraConfig, JobRuntime, VersionBase):
            Singleton._instances.pop(own, None)
        try:
            with FileConfigSource.in_use(command), hydra.initialize_config_dir(str(CONFIGS), version_base="1.3"):
                config = hydra.compose(command, overrides := for_hydra(overrides, GROUPS))
                config.update(dict.fromkeys(values))
                given = resolved(config, command, overrides)
        except (HydraException, yaml.YAMLError) as error:
            raise InputError(str(error)) from None
    given.update(values)
    return given


def overrides_in_use() -> list[str]:
    """Of the job that Hydra is running, as they were typed."""
    overrides: Any = OmegaConf.to_container(HydraConfig.get().overrides)
    return [*overrides["hydra"], *overrides["task"]]


def resolved(config: DictConfig, name: str, overrides: Sequence[str]) -> Composed:
    """Of what Hydra has just composed from the file `name`."""
    typed = {each.key_or_group: each.value() for each in OverridesParser.create().parse_overrides(list(overrides))}
    groups = {group: typed.pop(group) for group in GROUPS & typed.keys() if not isinstance(typed[group], dict)}
    loader: Any = GlobalHydra.instance().config_loader()
    files, choices = loader.files(name, overrides)
    for key, value in (_rllibs_over_the_game(files) | (edits := _edits_under_the_game(files))).items():
        if not any(f"{each}.".startswith(f"{key}.") for each in flatten(typed)):
            OmegaConf.update(config, key, value, merge=False)
    try:
        values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
    for key, value in flatten(values).items():
        if (key in TEXT_KEYS and value in ("None", "False", "false")) or (key == "mirror" and value in ("none", "off")):
            raise InputError(f"{key}: {value} would be taken as a name. For no value, type {key}=null")
    given = Composed(values)
    given.typed = {*flatten(typed), *edits, *_keys_of_own_files(files, "cluster" in groups)}
    given.of_the_recipe = {key for file in files if file.group == "experiment" for key in file.values}
    given.choices = {group: groups.get(group, choices.get(group)) for group in sorted(GROUPS - {"hydra"})}
    own = {file.group for file in files if file.is_users}
    # A user's file may have made a choice, and which of its keys apply depends on all of them.
    given.typed_groups = sorted((groups.keys() | (choices.keys() & GROUPS if own else set())) - own - {"cluster"})
    return given


def _keys_of_own_files(files: Sequence[File], with_cluster: bool) -> set[str]:
    """Less those that a shipped file overrides. `cluster=` is about the machine, and no part of how a run began."""
    keys = set[str]()
    for file in files:
        is_own = file.is_users or (with_cluster and file.group == "cluster")
        keys = keys | file.values.keys() if is_own else keys - file.values.keys()
    return keys


def _edits_under_the_game(files: Sequence[File]) -> dict[str, Any]:
    """What a user has changed in a file, such as algo/ppo.yaml, that a shipped game's file would override."""
    own, edits = dict[str, Any](), dict[str, Any]()
    for file in files:
        edits = {key: value for key, value in edits.items() if key not in file.values}
        if file.is_users:
            own |= file.values
        elif file.group == "env":
            edits |= {key: own[key] for key in own.keys() & file.values if own[key] != _general_default(key)}
    return edits


def _rllibs_over_the_game(files: Sequence[File]) -> dict[str, Any]:
    """A shipped game's file is tuned for our own trainer, so it does not override the file of one of RLlib's."""
    theirs, kept = dict[str, Any](), dict[str, Any]()
    for file in files:
        if file.path.startswith("algo/rllib_"):
            theirs |= file.values
        elif file.group == "env" and not file.is_users:
            kept |= {key: theirs[key] for key in theirs.keys() & file.values}
        else:
            kept = {key: value for key, value in kept.items() if key not in file.values}
    return kept


def _general_default(key: str) -> Any:
    section, _, rest = key.partition(".")
    name = {"algo": "algo/ppo", "replay": "replay/default"}.get(section)
    return OmegaConf.select(OmegaConf.load(CONFIGS / f"{name or 'train'}.yaml"), rest if name else key)
