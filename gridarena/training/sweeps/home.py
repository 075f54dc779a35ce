"""Runs on any node of a cluster, for a command that keeps their folders on its own."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from gridarena.cluster import workers
from gridarena.evaluation.players.player import Player
from gridarena.files import Files, read_files, write_files
from gridarena.process import environment
from gridarena.training.checks import checked_task
from gridarena.training.config import TrainConfig
from gridarena.training.hooks import Hooks
from gridarena.training.runs.folder import RunFolder
from gridarena.training.runs.mirror import S3_VARIABLES
from gridarena.training.runs.progress import Progress
from gridarena.training.runs.session import begun, opened
from gridarena.training.runs.tracking import has_key, login
from gridarena.training.task import Task

if TYPE_CHECKING:
    from gridarena.training.beginning import Beginning
    from gridarena.training.runs.trainer import Trainer


class Home:
    """An actor beside the command. It reads the user's files, keeps those of other nodes, and passes on words."""

    def __init__(self, working_folder: Path, credentials: dict[str, str]) -> None:
        os.chdir(working_folder)
        self._credentials = credentials
        self._lines: list[str] = []
        self._signals: list[int] = []

    def beginning(self, config: TrainConfig) -> "Beginning":
        return begun(Task(config))

    def players(self, config: TrainConfig) -> dict[str, Player]:
        return Task(config).players

    def credentials(self) -> dict[str, str]:
        """They travel in Ray's messages alone. A `runtime_env` would be written to its logs."""
        return self._credentials

    def node(self) -> str:
        return str(ray.get_runtime_context().get_node_id())

    def read(self, path: str) -> bytes:
        return Path(path).read_bytes()

    def get(self, run_dir: str) -> Files:
        return RunFolder(Path(run_dir)).files()

    def put(self, run_dir: str, files: Files) -> None:
        write_files(Path(run_dir), files)
        for name in self.get(run_dir).keys() - files.keys():
            Path(run_dir, name).unlink()

    def say(self, lines: list[str]) -> list[int]:
        """For a run, which hears of the command's signals in return."""
        self._lines += lines
        return self._signals

    def listen(self, signals: list[int]) -> list[str]:
        """For the command."""
        lines, self._lines, self._signals = self._lines, [], signals
        return lines


def new_home(configs: Sequence[TrainConfig]) -> Any:
    credentials: dict[str, str] = {}
    if any(config.wandb.mode == "online" for config in configs) and has_key():
        credentials |= {name: value for name, value in login().items() if value}
    if any(str(config.mirror).startswith("s3:") for config in configs):
        credentials |= {name: os.environ[name] for name in S3_VARIABLES if name in os.environ}
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    homes: Any = ray.remote(Home)
    return homes.options(num_cpus=0, scheduling_strategy=here).remote(Path.cwd(), credentials)


@contextlib.contextmanager
def opened_anywhere(
    config: TrainConfig, callbacks: Sequence[Any], home: Any, progress: Progress
) -> "Iterator[Trainer]":
    """On another node than its home, the run works in a copy, and sends that home at every save."""

    def begin(task: Task) -> "Beginning":
        if not (config.init_from or config.replay.files):
            return begun(task)
        beginning: Beginning = workers.answer(home.beginning.remote(config), config.cluster.patience_seconds)
        return beginning

    def send_home() -> None:
        if away is not None:
            logs = read_files(away, ["wandb/*run-*/**/*", "tensorboard/*"])
            ray.get(home.put.remote(config.run_dir, RunFolder(away).files() | logs))

    away = None
    with contextlib.ExitStack() as stack:
        stack.enter_context(environment(**ray.get(home.credentials.remote())))
        if ray.get(home.node.remote()) != ray.get_runtime_context().get_node_id():
            away = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            write_files(away, ray.get(home.get.remote(config.run_dir)))
            stack.callback(send_home)  # once W&B has closed its files
        names = config.partners or config.evaluation.opponents
        players = workers.answer(home.players.remote(config), config.cluster.patience_seconds) if names else None
        task, hooks = checked_task(config, players), Hooks.of(config.hooks, callbacks)
        trainer = stack.enter_context(opened(task, hooks, progress, contextlib.nullcontext(), away, begin))
        trainer.after_saving = send_home
        yield trainer
