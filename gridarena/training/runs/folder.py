"""The folder of one run: its config, metrics and checkpoints, and the lock that keeps it to one process."""

import contextlib
import importlib.metadata
import itertools
import json
import math
import os
import platform
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import yaml

import gridarena
from gridarena import archive
from gridarena.errors import InputError
from gridarena.evaluation.runs import read_metrics
from gridarena.files import PARTIAL_SUFFIX, Files, locked, read_files, write_atomically
from gridarena.models.places import BEST, CHECKPOINTS, CONFIG_FILE, EVALUATION_FILE, METRICS_FILE, POLICY, SWEEP_FILE
from gridarena.training.checkpoints import upgraded
from gridarena.training.config import PROVENANCE, RUN_FORMAT, TrainConfig

_PACKAGES = ("ray", "torch", "numba", "numpy", "gymnasium", "pettingzoo", "supersuit", "wandb")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.policy, self.best = path / POLICY, path / BEST
        self._config, self._metrics, self._checkpoints = path / CONFIG_FILE, path / METRICS_FILE, path / CHECKPOINTS

    @property
    def has_checkpoints(self) -> bool:
        return bool(self._saved())

    def locked(self) -> contextlib.AbstractContextManager[None]:
        return locked(self.path, "run_dir", "training")

    def files(self) -> Files:
        """What a copy needs, in an order that leaves it fit to resume wherever the copying is cut short."""
        parts = (CONFIG_FILE, METRICS_FILE, f"{CHECKPOINTS}/*.safetensors", f"{POLICY}/*", f"{BEST}/*", EVALUATION_FILE)
        return read_files(self.path, parts)

    def write_config(self, config: TrainConfig) -> None:
        provenance = {
            "format": RUN_FORMAT,
            "commit": _commit(),
            "versions": {"python": platform.python_version(), "gridarena": gridarena.__version__}
            | {name: importlib.metadata.version(name) for name in _PACKAGES},
        }
        write_config_file(self._config, {**config.plain(), PROVENANCE: provenance})

    def metrics(self) -> list[dict[str, float]]:
        return read_metrics(self.path)

    def append_metrics(self, metrics: Mapping[str, float]) -> None:
        line = json.dumps({name: value for name, value in metrics.items() if math.isfinite(value)})
        try:
            with self._metrics.open("a") as file:
                file.write(line + "\n")
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._metrics)) from None

    def rewind_metrics(self, iterations: int) -> None:
        """Drop the lines, whole or torn, of the iterations that are about to be played again."""
        with self._metrics.open("a+b") as file:
            file.seek(0)
            file.truncate(sum(len(line) for line in itertools.islice(file, iterations) if line.endswith(b"\n")))

    def save_checkpoint(self, state: Mapping[str, Any], iteration: int, keep: int) -> Path:
        with self._metrics.open("a") as file:  # a checkpoint must never be ahead of the metrics
            os.fsync(file.fileno())
        write_atomically(saved := self._checkpoints / f"{iteration:09d}.safetensors", archive.pack(state))
        for path in [*self._saved()[:-keep], *self._checkpoints.glob(f"*{PARTIAL_SUFFIX}")]:
            path.unlink()
        return saved

    def newest_checkpoint(self, warn: Callable[[str], None]) -> dict[str, Any] | None:
        """The newest that is whole; None for a new run. Damaged ones after it are renamed, not deleted."""
        damaged: list[Path] = []
        for path in reversed(self._saved()):
            try:
                state: dict[str, Any] = archive.unpack(path.read_bytes())
            except archive.DamagedError as error:
                warn(f"the checkpoint {path} is damaged ({error}); trying the one before")
                damaged.append(path)
                continue
            state = upgraded(state, f"run_dir: {path}")
            for each in damaged:
                each.replace(each.with_suffix(".damaged"))
            return state
        if damaged or self.policy.exists():
            raise InputError(
                f"run_dir: {self.path} has no whole checkpoint to resume from, and a new run would overwrite it; "
                f"choose another run_dir, with init_from={self.path} to go on from its policy"
            )
        self._require_room()
        return None

    def _require_room(self) -> None:
        """A run that ended before its first checkpoint has left its config and metrics, which may go."""
        if (self.path / SWEEP_FILE).exists():
            raise InputError(f"run_dir: {self.path} holds a sweep; give its sweep= again, or choose another run_dir")
        is_ours = self._config.exists() and f"\n{PROVENANCE}:".encode() in self._config.read_bytes()
        for name in (BEST, EVALUATION_FILE, *(() if is_ours else (CONFIG_FILE, METRICS_FILE))):
            if (self.path / name).exists():
                raise InputError(
                    f"run_dir: {self.path / name} is not this run's, and would be overwritten; choose another run_dir"
                )

    def _saved(self) -> list[Path]:
        return sorted(self._checkpoints.glob("[0-9]" * 9 + ".safetensors"))


def write_config_file(path: Path, config: Mapping[str, Any]) -> None:
    """In a form that `train --config-dir --config-name` takes."""
    write_atomically(path, yaml.safe_dump({"defaults": ["command", "_self_"], **config}, sort_keys=False).encode())


def _commit() -> str | None:
    """The commit of gridarena itself: of its checkout, or of the git URL that it was installed from."""
    checkout = Path(gridarena.__file__).parents[1]
    if (checkout / ".git").exists():
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            command = [
                "git",
                "-C",
                str(checkout),
                "describe",
                "--always",
                "--dirty",
                "--abbrev=40",
                "--exclude=*",
            ]
            return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    installed = next(iter(importlib.metadata.distributions(name="gridarena")), None)  # a worker may have been sent it
    origin = json.loads((installed and installed.read_text("direct_url.json")) or "{}")
    commit: str | None = origin.get("vcs_info", {}).get("commit_id")
    return commit
