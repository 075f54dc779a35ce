"""Reading YAML files for Hydra, as editors save them."""

import contextlib
import io
import re
from pathlib import Path
from typing import Any
from unittest import mock

import yaml
from hydra._internal.core_plugins import file_config_source
from hydra._internal.sources_registry import SourcesRegistry
from hydra.plugins.config_source import ConfigResult
from omegaconf import DictConfig, OmegaConf

from gridarena.arguments import TEXT_KEYS
from gridarena.errors import InputError
from gridarena.keys import flatten

CONFIGS = Path(__file__).parent / "configs"
GROUPS = {folder.name for folder in CONFIGS.iterdir() if folder.is_dir()}


class FileConfigSource(file_config_source.FileConfigSource):
    """Hydra lets only a class of the same name stand in for its own."""

    @classmethod
    def in_use(cls) -> contextlib.AbstractContextManager[Any]:
        return mock.patch.dict(SourcesRegistry.instance().types, file=cls)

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
            _read_as_meant(config, text, path)
        return ConfigResult(self.provider, f"{self.scheme()}://{self.path}", config, {"package": package})


def _read_as_meant(config: DictConfig, text: str, path: Path) -> None:
    read: Any = OmegaConf.to_container(config)
    for group in GROUPS & read.keys():
        if isinstance(name := read[group], str) and re.fullmatch(r"\w+", name):
            raise InputError(
                f"{path}: to choose {name}, write 'defaults: [override /{group}: {name}]' and not '{group}: {name}'"
            )
    for key, value in flatten(read).items():
        if key in TEXT_KEYS and type(value) in (int, float):
            OmegaConf.update(config, key, flatten(yaml.load(text, yaml.BaseLoader)).get(key, value))
