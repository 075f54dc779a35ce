"""The owner of a run's folder: its lock, config, metrics, checkpoints and policies, and the mirror of these."""

import contextlib
import itertools
import json
import math
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from gridarena import archive
from gridarena.compose import Composed
from gridarena.errors import InputError
from gridarena.evaluation.players.roster import keep_copies
from gridarena.evaluation.runs import read_metrics
from gridarena.files import PARTIAL_SUFFIX, Files, locked, read_files, write_atomically, write_files
from gridarena.models.places import BEST, CHECKPOINTS, CONFIG_FILE, EVALUATION_FILE, METRICS_FILE, POLICY
from gridarena.training.config import PROVENANCE
from gridarena.training.migrations import upgraded_checkpoint
from gridarena.training.resume import differences, mirror_of
from gridarena.training.runs.config_file import History, read_config_file, write_config_file
from gridarena.training.runs.mirror import Mirror, Stamp
from gridarena.training.task import Task

PLAYERS = "players"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.policy, self.best, self.players = path, path / POLICY, path / BEST, path / PLAYERS
        self._config, self._metrics, self._checkpoints = path / CONFIG_FILE, path / METRICS_FILE, path / CHECKPOINTS
        self.checkpoint: dict[str, Any] = {}
        """The one to go on from. A new run is given its first."""
        self.settings: dict[str, Any] = {}
        """The stored config."""
        self.history = History()
        self.after_saving: Callable[[], object] = bool
        self._mirror: Mirror | None = None

    @property
    def has_begun(self) -> bool:
        return "counters" in self.checkpoint.get("algorithm", ())

    @property
    def stamp(self) -> Stamp:
        return Stamp(self.checkpoint["ledger"]["run_id"], self.count("updates"))

    @contextlib.contextmanager
    def opened(self, given: Composed, warn: Callable[[str], None]) -> Iterator[None]:
        """Keep it to this process, and read it, after fetching it from a mirror that is ahead."""
        with locked(self.path, "run_dir", "training"), contextlib.ExitStack() as stack:
            self._read(warn)
            if uri := mirror_of(given, self.settings):
                self._mirror = stack.enter_context(Mirror(uri, [CONFIG_FILE, METRICS_FILE], warn))
                if files := self._mirror.fetch(self.stamp if self.checkpoint else None):
                    if self.checkpoint:
                        warn(f"{self.path} is behind its mirror {uri}, and is brought up to it")
                    write_files(self.path, files)
                    self._read(warn)
            yield

    def files(self) -> Files:
        """What a copy needs, in an order that leaves it fit to resume wherever the copying is cut short."""
        first = (CONFIG_FILE, METRICS_FILE, f"{PLAYERS}/*/*", f"{CHECKPOINTS}/*.safetensors")
        return read_files(self.path, (*first, f"{POLICY}/*", f"{BEST}/*", EVALUATION_FILE))

    def take_on(self, task: Task) -> list[str]:
        """Store the task's config and the policies that it names. Returns a line for each change."""
        changes = differences(self.checkpoint["config"], task.config) if self.has_begun else {}
        lines = self.history.record(changes, self.count("agent_steps"))
        keep_copies(task.players, self.players)
        write_config_file(self._config, task.config.plain(), self.history)
        return lines

    def metrics(self) -> list[dict[str, float]]:
        return read_metrics(self.path)

    def append_metrics(self, metrics: Mapping[str, float]) -> None:
        line = json.dumps({name: value for name, value in metrics.items() if math.isfinite(value)})
        try:
            with self._metrics.open("a") as file:
                file.write(line + "\n")
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._metrics)) from None

    def rewind_metrics(self) -> None:
        """Drop the lines, whole or torn, of the iterations after the checkpoint."""
        with self._metrics.open("a+b") as file:
            file.seek(0)
            kept = itertools.islice(file, self.count("updates"))
            file.truncate(sum(len(line) for line in kept if line.endswith(b"\n")))

    def save_checkpoint(self, checkpoint: dict[str, Any], keep: int) -> Path:
        self.checkpoint = checkpoint
        with self._metrics.open("a") as file:  # a checkpoint must never be ahead of the metrics
            os.fsync(file.fileno())
        saved = self._checkpoints / f"{self.count('updates'):09d}.safetensors"
        write_atomically(saved, archive.pack(checkpoint))
        for path in [*self._saved()[:-keep], *self._checkpoints.glob(f"*{PARTIAL_SUFFIX}")]:
            path.unlink()
        return saved

    def send_copies(self) -> None:
        if self._mirror:
            self._mirror.send(self.stamp, self.files())
        self.after_saving()

    def newest_checkpoint(self, warn: Callable[[str], None]) -> dict[str, Any]:
        """The newest that is whole; empty for a new run. Damaged ones after it are renamed, not deleted."""
        damaged: list[Path] = []
        for path in reversed(self._saved()):
            try:
                state = upgraded_checkpoint(archive.unpack(path.read_bytes()), f"run_dir: {path}")
            except archive.DamagedError as error:
                warn(f"the checkpoint {path} is damaged ({error}); trying the one before")
                damaged.append(path)
                continue
            for each in damaged:
                each.replace(each.with_suffix(".damaged"))
            return state
        if damaged or self.policy.exists():
            raise InputError(
                f"run_dir: {self.path} has no whole checkpoint to resume from, and a new run would overwrite it; "
                f"choose another run_dir, with init_from={self.path} to go on from its policy"
            )
        self._require_room()
        return {}

    def _read(self, warn: Callable[[str], None]) -> None:
        self.checkpoint = self.newest_checkpoint(warn)
        if self.checkpoint:
            self.settings, self.history = read_config_file(self._config, otherwise=self.checkpoint["config"])

    def _require_room(self) -> None:
        """A run that ended before its first checkpoint has left its config, metrics and players, which may go."""
        if any(self.path.glob(f"[0-9]*/{CHECKPOINTS}")):
            raise InputError(f"run_dir: {self.path} holds a multirun; give its command again, or name one of its runs")
        is_ours = self._config.exists() and f"\n{PROVENANCE}:".encode() in self._config.read_bytes()
        for name in (BEST, EVALUATION_FILE, *(() if is_ours else (CONFIG_FILE, METRICS_FILE))):
            if (self.path / name).exists():
                raise InputError(
                    f"run_dir: {self.path / name} is not this run's, and would be overwritten; choose another run_dir"
                )

    def count(self, counter: str) -> int:
        return int(self.checkpoint["algorithm"].get("counters", {}).get(counter, 0))

    def _saved(self) -> list[Path]:
        return sorted(self._checkpoints.glob("[0-9]" * 9 + ".safetensors"))
