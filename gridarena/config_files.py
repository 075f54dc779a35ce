"""Which YAML files Hydra reads, and how: a user's before the shipped ones, and as editors save them."""

import contextlib
import functools
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import CachingConfigRepository, ConfigRepository
from hydra._internal.core_plugins import file_config_source
from hydra._internal.defaults_list import create_defaults_list
from hydra._internal.sources_registry import SourcesRegistry
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.default_element import ConfigDefault
from hydra.core.object_type import ObjectType
from hydra.core.override_parser.types import Override
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import Container, DictConfig, OmegaConf

from gridarena.arguments import TEXT_KEYS
from gridarena.errors import InputError, InputWarning
from gridarena.keys import flatten

CONFIGS = Path(__file__).parent / "configs"
GROUPS = {folder.name for folder in CONFIGS.iterdir() if folder.is_dir()}
TRAINING_COMMANDS = ("train", "exploit")
_NOT_USERS = ("hydra", "main", "schema")


class File(NamedTuple):
    """One that a config was composed from."""

    path: str
    """Such as algo/ppo."""
    is_users: bool
    values: dict[str, Any]
    """By their dotted keys in the whole config."""

    @property
    def group(self) -> str:
        return self.path.partition("/")[0]


class FileConfigSource(file_config_source.FileConfigSource):
    """Hydra lets only a class of the same name stand in for its own."""

    @classmethod
    @contextlib.contextmanager
    def in_use(cls, command: str) -> Iterator[None]:
        loader = functools.partial(_Loader, trains=command in TRAINING_COMMANDS)
        with (
            mock.patch.dict(SourcesRegistry.instance().types, file=cls),
            mock.patch("hydra._internal.hydra.ConfigLoaderImpl", loader),
        ):
            yield

    def load_config(self, config_path: str) -> ConfigResult:
        if not self.is_config(config_path):
            return super().load_config(config_path)
        path = Path(self.path, self._normalize_file_name(config_path))
        try:
            text = path.read_text("utf-8-sig")
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8; save it again with that encoding") from None
        (stream := io.StringIO(text)).name = str(path)  # for YAML's errors
        try:
            config = OmegaConf.load(stream)
        except OSError:
            raise InputError(f"{path} should hold lines of the form key: value") from None
        package = found[1] if (found := re.search(r"^\s*#\s*@package +(\S+)", text, re.MULTILINE)) else None
        if isinstance(config, DictConfig) and (package == "_global_" or "/" not in config_path):
            _keep_text_as_written(config, text)
        return ConfigResult(self.provider, f"{self.scheme()}://{self.path}", config, {"package": package})


class _Loader(ConfigLoaderImpl):
    def __init__(self, config_search_path: ConfigSearchPath, trains: bool) -> None:
        super().__init__(config_search_path)
        self.repository = _Repository(config_search_path, trains)

    def _process_config_searchpath(
        self, config_name: str | None, parsed_overrides: list[Override], repo: CachingConfigRepository
    ) -> None:
        super()._process_config_searchpath(config_name, parsed_overrides, repo)
        repo.cache.clear()  # the command's own file was read before hydra.searchpath was known

    def files(self, name: str, overrides: Sequence[str]) -> tuple[list[File], dict[str, Any]]:
        """In the order in which they apply, and what each group has come to."""
        parsed, repository = self._parse_overrides_and_create_caching_repo(name, list(overrides))
        found, files = create_defaults_list(repository, name, parsed, True, False), []
        for each in found.defaults:
            loaded: Any = repository.load_config(str(each.config_path))
            content: Any = OmegaConf.to_container(loaded.config)
            values = flatten({each.package: content} if each.package else content)
            files.append(File(str(each.config_path), loaded.provider not in _NOT_USERS, values))
        return files, found.overrides.known_choices


class _Repository(ConfigRepository):
    def __init__(self, config_search_path: ConfigSearchPath, trains: bool) -> None:
        super().__init__(config_search_path)
        self.trains = trains

    def load_config(self, config_path: str) -> ConfigResult | None:
        loaded = super().load_config(config_path)
        if loaded is None or not isinstance(loaded.config, DictConfig):
            return loaded
        path, is_global = _path(loaded.path, config_path), loaded.header["package"] == "_global_"
        if any(getattr(each, "path", None) in (path.stem, f"/{config_path}") for each in loaded.defaults_list or ()):
            raise InputError(f"{path} names itself in its defaults. To build on the shipped file, rename yours")
        if is_global or "/" not in config_path:
            _check_choices(loaded.config, path)
        if not config_path.startswith("env/"):
            return loaded
        if not is_global:
            _check_flat_game(loaded, path, self.trains)
        elif not self.trains:
            rules = _amended(_section(loaded.config, "env", path), self._evaluation_env(config_path))
            loaded.config = OmegaConf.create({"env": rules})
            loaded.defaults_list = [each for each in loaded.defaults_list or () if isinstance(each, ConfigDefault)]
        return loaded

    def _find_object_source(self, config_path: str, object_type: ObjectType | None) -> ConfigSource | None:
        found = super()._find_object_source(config_path, object_type)
        if found is None or found.provider != "main" or object_type != ObjectType.CONFIG:
            return found
        for source in self.sources:
            is_users = source.provider not in _NOT_USERS and source.available() and source.is_config(config_path)
            if is_users and ("/" in config_path or _replaces_command_file(source, found, config_path)):
                return source
        return found

    def _evaluation_env(self, config_path: str) -> dict[str, Any]:
        """Of a game file, on top of that of the game files in its defaults."""
        changes: dict[str, Any] = {}
        if (loaded := super().load_config(config_path)) is None:
            return changes
        for each in loaded.defaults_list or ():
            if isinstance(each, ConfigDefault) and each.path:
                changes |= self._evaluation_env(str(Path("/", config_path).parent / each.path).lstrip("/"))
        return changes | _section(loaded.config, "evaluation.env", _path(loaded.path, config_path))


def _path(folder: str, config_path: str) -> Path:
    return Path(folder.removeprefix("file://"), config_path.removesuffix(".yaml") + ".yaml")


def _replaces_command_file(users: ConfigSource, shipped: ConfigSource, name: str) -> bool:
    """A folder such as `.` can hold a train.yaml that is another program's."""
    theirs: Any = OmegaConf.to_container(users.load_config(name).config)
    ours: Any = OmegaConf.to_container(shipped.load_config(name).config)
    path, base = _path(users.path, name), ours["defaults"][0]
    if isinstance(theirs, dict) and base in (theirs.get("defaults") or ()):
        return True
    if isinstance(theirs, dict) and theirs.keys() <= ours.keys() | GROUPS:
        raise InputError(
            f"{path} would take the place of {_path(shipped.path, name)}, but its defaults lack {base!r}. "
            "Start from a copy of that file, or give yours another name"
        )
    warnings.warn(f"{path} is not used: it is not a copy of gridarena's {path.name}", InputWarning, 1)
    return False


def _section(config: Container, key: str, path: Path) -> dict[str, Any]:
    section: Any = OmegaConf.to_container(config)
    for part in key.split("."):
        section = section.get(part, {})
        if not isinstance(section, dict):
            raise InputError(f"{path}: {key} should hold a game's options; for none, leave it out")
    return dict(section)


def _amended(env: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """As training does it for its own evaluation."""
    if not changes:
        return env
    from gridarena.envs.registry import game_class, game_names

    return game_class(env["name"]).amend(env, changes) if env.get("name") in game_names() else env | changes


def _check_choices(config: DictConfig, path: Path) -> None:
    read: Any = OmegaConf.to_container(config)
    for group in GROUPS & read.keys():
        if isinstance(name := read[group], str) and re.fullmatch(r"\w+", name):
            raise InputError(
                f"{path}: to choose {name}, write 'defaults: [override /{group}: {name}]' and not '{group}: {name}'"
            )


def _check_flat_game(loaded: ConfigResult, path: Path, trains: bool) -> None:
    """Such a file holds a game's options at its top level."""
    options: Any = OmegaConf.to_container(loaded.config)
    if loaded.defaults_list or "_target_" in options:
        return
    if "env" in options:
        raise InputError(f"{path} has an env section, so it should begin with '# @package _global_'")
    if trains and (shipped := CONFIGS / f"env/{options.get('name')}.yaml").is_file():
        warnings.warn(f"{path} has none of its game's training settings; for those, copy {shipped}", InputWarning, 1)


def _keep_text_as_written(config: DictConfig, text: str) -> None:
    read: Any = OmegaConf.to_container(config)
    for key, value in flatten(read).items():
        if key in TEXT_KEYS and type(value) in (int, float):
            OmegaConf.update(config, key, flatten(yaml.load(text, yaml.BaseLoader)).get(key, value))
