"""What passes between a command and its trials, which may be on any node."""

import io
import math
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from gridarena.files import Files
from gridarena.training.config import TrainConfig
from gridarena.training.runs.folder import RunFolder
from gridarena.training.runs.progress import Progress
from gridarena.training.runs.storage import S3_VARIABLES, Storage
from gridarena.training.runs.tracking import login

EXCHANGE_EVERY_SECONDS = 0.5


class Relay:
    """An actor on the command's node, where the runs' folders are."""

    def __init__(self, credentials: dict[str, str]) -> None:
        self._credentials = credentials
        self._folders: dict[str, Storage] = {}
        self._lines: list[str] = []
        self._signals: list[int] = []

    @classmethod
    def spawn(cls, configs: Sequence[TrainConfig]) -> Any:
        credentials: dict[str, str] = {}
        if any(config.wandb.mode == "online" for config in configs):
            credentials |= login()
        if any(str(config.mirror).startswith("s3:") for config in configs):
            credentials |= {name: os.environ[name] for name in S3_VARIABLES if name in os.environ}
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        actors: Any = ray.remote(cls)
        return actors.options(num_cpus=0, scheduling_strategy=here).remote(credentials)

    def surroundings(self) -> tuple[str, dict[str, str]]:
        """Its node, and the credentials. They travel in Ray's messages alone: a `runtime_env` would be logged."""
        return str(ray.get_runtime_context().get_node_id()), self._credentials

    def lend(self, run_dir: str) -> Files:
        files, self._folders[run_dir] = RunFolder(Path(run_dir)).files(), Storage(run_dir)
        self._folders[run_dir].held = dict.fromkeys(files)
        return files

    def take_back(self, run_dir: str, files: Files) -> None:
        self._folders[run_dir].sync(files)

    def say(self, lines: list[str]) -> list[int]:
        """For a trial, which hears of the command's signals in return."""
        self._lines += lines
        return self._signals

    def listen(self, signals: list[int]) -> list[str]:
        """For the command."""
        lines, self._lines, self._signals = self._lines, [], signals
        return lines


class RelayedProgress(Progress):
    """With a `label`, its lines are shown by the command."""

    def __init__(self, label: str | None, relay: Any) -> None:
        self._text, self._label, self._relay, self._exchanged_at = io.StringIO(), label, relay, -math.inf
        super().__init__(quiet=label is None, file=self._text)
        self.signals: list[int] = []

    def show(self, metrics: Mapping[str, float], done: float) -> None:
        super().show(metrics, done)
        if time.monotonic() - self._exchanged_at > EXCHANGE_EVERY_SECONDS:
            self.exchange()

    def exchange(self) -> None:
        lines = [f"[{self._label}] {line}".rstrip() for line in self._text.getvalue().splitlines()]
        self._text.seek(0)
        self._text.truncate()
        self.signals[:], self._exchanged_at = ray.get(self._relay.say.remote(lines)), time.monotonic()
