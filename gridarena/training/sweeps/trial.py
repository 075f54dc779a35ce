"""One trial as a Tune `Trainable`: a whole run for each seed in one process, reporting at even shares of its budget."""

import contextlib
import copy
import math
import signal
import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

import ray
from ray import tune

from gridarena import archive
from gridarena.errors import InputError
from gridarena.training.runs.progress import Progress
from gridarena.training.runs.trainer import Trainer
from gridarena.training.sweeps.home import opened_anywhere
from gridarena.training.sweeps.space import Sweep
from gridarena.training.sweeps.study import Leg

OBJECTIVE, REPORT = "objective", "report"


class Assignment(NamedTuple):
    leg: Leg
    sweep: Sweep
    callbacks: Sequence[Any]
    home: Any


class TrialRun(tune.Trainable):
    """Its config holds a function that returns its `Assignment`, which Tune would otherwise take apart."""

    def setup(self, config: dict[str, Any]) -> None:
        self._given: Assignment = config["assignment"]()
        self._stack, self._trainers = contextlib.ExitStack(), list[Trainer]()

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        """The process goes on to the next trial, which saves importing and loading everything again."""
        self.cleanup()
        self.setup(new_config)
        return True

    def step(self) -> dict[str, Any]:
        try:
            with self._stack:  # so that the runs hear of an error as they are closed
                result = self._advance()
                still_open = self._stack.pop_all()
            self._stack = still_open
        except Exception as error:  # a trial's failure is a result
            reason = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            result = {"done": True, "error": reason, OBJECTIVE: math.nan, REPORT: 0}
        if result["done"]:
            self.cleanup()
        return result

    def cleanup(self) -> None:
        self._stack.close()

    def stop(self) -> None:
        """Ray ends the process next. Its handler would raise within a finaliser, which prints a traceback."""
        super().stop()  # type: ignore[no-untyped-call]
        signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def _advance(self) -> dict[str, Any]:
        (leg, sweep, *_), trainers = self._given, self._trainers or self._open()

        def reports_made() -> int:
            return math.floor(min(trainer.spent() for trainer in trainers) * sweep.reports)

        due = leg.until or min(sweep.reports, reports_made() + 1)
        objectives = []
        for trainer in trainers:
            metrics = trainer.advance(due / sweep.reports)
            objectives.append((metrics if sweep.objective in metrics else trainer.assess())[sweep.objective])
        report = leg.until or min(sweep.reports, max(due, reports_made()))
        has_ended = report == sweep.reports or all(trainer.algorithm.is_done for trainer in trainers)
        result = {
            OBJECTIVE: statistics.fmean(objectives),
            REPORT: report,
            "by_seed": objectives if sweep.seeds else [],
            "agent_steps": sum(trainer.driver.counters.agent_steps for trainer in trainers),
            "goes_on": not has_ended and leg.until is not None,
            "done": has_ended or leg.until is not None,
        }
        if has_ended:
            finals = [trainer.conclude().get(sweep.objective.replace("eval/", "final/", 1)) for trainer in trainers]
            result["confirmed"] = None if None in finals else statistics.fmean(finals)  # type: ignore[arg-type]
        return result

    def _open(self) -> list[Trainer]:
        leg, _, callbacks, home = self._given
        for config in leg.runs():
            opening = opened_anywhere(config, copy.deepcopy(callbacks), home, Progress(quiet=True))
            self._trainers.append(self._stack.enter_context(opening))
        if leg.inheritance:
            self._trainers[0].inherit(archive.unpack(ray.get(home.read.remote(leg.inheritance))))
        return self._trainers
