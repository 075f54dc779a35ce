"""A sweep's trial or a multirun's job, as a Tune `Trainable`. It trains runs whose folders have been made ready."""

import contextlib
import copy
import math
import signal
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import ray
from ray import tune

from gridarena.compose import Composed
from gridarena.envs.custom.maker import described
from gridarena.errors import InputError
from gridarena.files import read_files, write_files
from gridarena.process import environment
from gridarena.signals import StoppedBySignal
from gridarena.training.runs.folder import RunFolder
from gridarena.training.runs.opening import opened, started
from gridarena.training.runs.trainer import Trainer
from gridarena.training.sweeps.relay import RelayedProgress

OBJECTIVE, REPORT = "objective", "report"
Result = dict[str, Any]


class Assignment(NamedTuple):
    run_dirs: list[str]
    """One for each seed."""
    objective: str | None = None
    """A sweep's. Without one, the run shows its progress."""
    reports: int = 1
    """They are made at even shares of the budget."""
    until: int | None = None
    """The report after which the trial waits for the rest of its population."""
    callbacks: Sequence[Any] = ()


class TrialRun(tune.Trainable):
    def setup(self, config: dict[str, Any]) -> None:
        given: tuple[Assignment, Any] = config["given"]()  # in a function, or Tune would take them apart
        self._assignment, self._relay = given
        label = None if self._assignment.objective else Path(self._assignment.run_dirs[0]).name
        self._progress = RelayedProgress(label, self._relay)
        self._stack, self._trainers = contextlib.ExitStack(), list[Trainer]()

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        """The process goes on to the next trial, which saves importing and loading everything again."""
        self.cleanup()
        self.setup(new_config)
        return True

    def step(self) -> Result:
        result: Result = {"done": True, OBJECTIVE: math.nan, REPORT: 0}
        try:
            with self._stack as stack:  # so that the runs hear of an error as they are closed
                result |= self._advance()
                if not result["done"]:
                    self._stack = stack.pop_all()
        except StoppedBySignal:
            result["is_interrupted"] = True
        except (Exception, SystemExit) as error:  # a trial's failure is a result
            result["error"] = described(error)
        self._progress.exchange()
        return result

    def cleanup(self) -> None:
        try:
            self._stack.close()
        except InputError as error:  # of a trial that has been stopped early, and so is recorded already
            self._progress.warn(str(error))

    def stop(self) -> None:
        """Ray ends the process next. Its handler would raise within a finaliser, which prints a traceback."""
        super().stop()  # type: ignore[no-untyped-call]
        signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def _advance(self) -> Result:
        (run_dirs, objective, reports, until, _), signals = self._assignment, self._progress.signals
        self._progress.exchange()
        if signals:
            raise StoppedBySignal(signals[0])
        trainers = self._trainers = self._trainers or [self._open(run_dir) for run_dir in run_dirs]

        def reports_made() -> int:
            return math.floor(min(trainer.algorithm.spent() for trainer in trainers) * reports)

        due, objectives = until or min(reports, reports_made() + 1), []
        for trainer in trainers:
            metrics = trainer.advance(due / reports, signals)
            if signals:
                raise StoppedBySignal(signals[0])
            if objective:
                objectives.append((metrics if objective in metrics else trainer.assess())[objective])
        report = until or min(reports, max(due, reports_made()))
        has_ended = report == reports or all(trainer.algorithm.is_done for trainer in trainers)
        return {
            OBJECTIVE: statistics.fmean(objectives or [math.nan]),
            REPORT: report,
            "by_seed": objectives,
            "agent_steps": sum(trainer.algorithm.counters.agent_steps for trainer in trainers),
            "finals": [trainer.conclude() for trainer in trainers] if has_ended else [],
            "done": has_ended or until is not None,
        }

    def _open(self, run_dir: str) -> Trainer:
        """On another node than the command's, the run works in a copy, and sends that back at every save."""

        def send_back() -> None:
            if away is not None:
                logs = read_files(away, ["wandb/*run-*/**/*", "tensorboard/*"])
                ray.get(relay.take_back.remote(run_dir, RunFolder(away).files() | logs))

        stack, relay, progress, away = self._stack, self._relay, self._progress, None
        node, credentials = ray.get(relay.surroundings.remote())
        stack.enter_context(environment(**credentials))
        if node != ray.get_runtime_context().get_node_id():
            away = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            write_files(away, ray.get(relay.lend.remote(run_dir)))
            stack.callback(send_back)  # once W&B has closed its files
        folder, task = stack.enter_context(opened(Composed({"run_dir": run_dir}), progress, away))
        folder.after_saving = send_back
        return stack.enter_context(started(folder, task, copy.deepcopy(self._assignment.callbacks), progress))
