"""A stored config, in a form that `train --config-dir --config-name` takes too."""

import contextlib
import importlib.metadata
import json
import platform
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel

import gridarena
from gridarena.compose import Composed
from gridarena.errors import InputError
from gridarena.files import write_atomically
from gridarena.keys import flatten, shown
from gridarena.training.config import AUTO, PROVENANCE, TrainConfig
from gridarena.training.migrations import CONFIG_FORMAT, choices_of

_PACKAGES = ("ray", "torch", "numba", "numpy", "gymnasium", "pettingzoo", "supersuit", "wandb")


class History(BaseModel):
    """How a run or a sweep has come by its config."""

    choices: dict[str, Any] = {}
    """The file that each group began with."""
    auto_keys: list[str] = []
    """Those whose values the run has chosen for itself."""
    changes: list[dict[str, Any]] = []

    def note_auto_keys(self, config: TrainConfig, given: Composed) -> None:
        """`config` is as yet unplanned. A key stays among them until a value is typed for it."""
        typed = {key for key, value in flatten(given).items() if key in given.typed and value != AUTO}
        still_open = {key for key, value in flatten(config.plain()).items() if value == AUTO}
        self.auto_keys = sorted({*self.auto_keys} - typed | still_open)

    def record(self, changes: Mapping[str, tuple[Any, Any]], agent_steps: int) -> list[str]:
        """Returns a line for each."""
        for key, (old, new) in changes.items():
            if (entry := {"agent_steps": agent_steps, "key": key, "from": old, "to": new}) not in self.changes:
                self.changes.append(entry)
        return [f"{key} changes from {shown(old)} to {shown(new)}" for key, (old, new) in changes.items()]


def read_config_file(path: Path, otherwise: Mapping[str, Any]) -> tuple[dict[str, Any], History]:
    """In the present format."""
    try:
        stored = yaml.safe_load(path.read_bytes()) if path.exists() else otherwise
        config, history = TrainConfig.of_command(stored).plain(), History(**stored.get(PROVENANCE, {}))
    except (yaml.YAMLError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: {error}\nMend it, or delete it to go on with the checkpoint's config") from None
    history.choices = history.choices or choices_of(config)
    return config, history


def write_config_file(path: Path, config: Mapping[str, Any], history: History) -> None:
    versions = {"python": platform.python_version(), "gridarena": gridarena.__version__}
    versions |= {name: importlib.metadata.version(name) for name in _PACKAGES}
    provenance = {"format": CONFIG_FORMAT, "commit": _commit(), "versions": versions, **history.model_dump()}
    content = {"defaults": ["command", "_self_"], **config, PROVENANCE: provenance}
    write_atomically(path, yaml.safe_dump(content, sort_keys=False).encode())


def _commit() -> str | None:
    """The commit of gridarena itself: of its checkout, or of the git URL that it was installed from."""
    checkout = Path(gridarena.__file__).parents[1]
    if (checkout / ".git").exists():
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            return subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=True).stdout.strip()
    installed = next(iter(importlib.metadata.distributions(name="gridarena")), None)  # a worker may have been sent it
    origin = json.loads((installed and installed.read_text("direct_url.json")) or "{}")
    commit: str | None = origin.get("vcs_info", {}).get("commit_id")
    return commit
