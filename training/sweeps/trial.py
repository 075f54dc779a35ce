"""One trial as a Tune `Trainable`: a whole run in one process, which reports at even shares of its budget."""

import contextlib
import math
import os
import tempfile
from pathlib import Path
from typing import Any

import ray
from ray import tune

from gridarena.cluster import workers
from gridarena.errors import InputError
from gridarena.files import Files, read_files, write_files
from gridarena.training.checks import checked_task
from gridarena.training.config import TrainConfig
from gridarena.training.runs.folder import RunFolder
from gridarena.training.runs.progress import Progress
from gridarena.training.runs.session import Beginning, beginning_of, opened
from gridarena.training.runs.trainer import Trainer
from gridarena.training.task import Task

OBJECTIVE, REPORT = "objective", "report"


class FileServer:
    """An actor beside the sweep's folder, which reads the user's files for trials, and keeps those of other nodes."""

    def __init__(self, working_folder: Path) -> None:
        os.chdir(working_folder)

    def beginning(self, config: TrainConfig) -> Beginning:
        return beginning_of(Task(config))

    def node(self) -> str:
        return str(ray.get_runtime_context().get_node_id())

    def get(self, run_dir: str) -> Files:
        return RunFolder(Path(run_dir)).files()

    def put(self, run_dir: str, files: Files) -> None:
        write_files(Path(run_dir), files)
        for name in self.get(run_dir).keys() - files.keys():
            Path(run_dir, name).unlink()


class TrialRun(tune.Trainable):
    """Its config holds the run's `train` config, the `sweep`, and the `file_server`."""

    def setup(self, config: dict[str, Any]) -> None:
        self._given, self._stack = config, contextlib.ExitStack()
        self._trainer: Trainer | None = None

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        """The process goes on to the next trial, which saves importing and loading everything again."""
        self.cleanup()
        self.setup(new_config)
        return True

    def step(self) -> dict[str, Any]:
        try:
            result = self._advance()
        except Exception as error:  # a trial's failure is a result
            reason = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            result = {"done": True, "error": reason, OBJECTIVE: math.nan, REPORT: 0}
        if result["done"]:
            self.cleanup()
        return result

    def cleanup(self) -> None:
        self._stack.close()

    def _advance(self) -> dict[str, Any]:
        sweep, trainer = self._given["sweep"], self._trainer or self._open()
        due = min(sweep.reports, math.floor(trainer.spent() * sweep.reports) + 1)
        metrics = trainer.advance(due / sweep.reports)
        report = min(sweep.reports, max(due, math.floor(trainer.spent() * sweep.reports)))
        result = {
            OBJECTIVE: (metrics if sweep.objective in metrics else trainer.assess())[sweep.objective],
            REPORT: report,
            "agent_steps": trainer.driver.counters.agent_steps,
            "done": report == sweep.reports,
        }
        if result["done"]:
            result["confirmed"] = trainer.conclude().get(sweep.objective.replace("eval/", "final/", 1))
        self._hand_in()
        return result

    def _open(self) -> Trainer:
        config, file_server = TrainConfig.parse(self._given["train"]), self._given["file_server"]
        self._away: Path | None = None
        if ray.get(file_server.node.remote()) != ray.get_runtime_context().get_node_id():
            self._away = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
            write_files(self._away, ray.get(file_server.get.remote(config.run_dir)))
            self._stack.callback(self._hand_in)  # once W&B has closed its files

        def begin(task: Task) -> Beginning:
            if not (config.init_from or config.replay.files):
                return beginning_of(task)
            beginning: Beginning = workers.answer(file_server.beginning.remote(config), config.cluster.patience_seconds)
            return beginning

        task, progress = checked_task(config), Progress(quiet=True)
        self._trainer = self._stack.enter_context(opened(task, progress, contextlib.nullcontext(), self._away, begin))
        return self._trainer

    def _hand_in(self) -> None:
        if self._away is not None:
            files = RunFolder(self._away).files() | read_files(self._away, ["wandb/*run-*/**/*"])
            ray.get(self._given["file_server"].put.remote(self._given["train"]["run_dir"], files))
