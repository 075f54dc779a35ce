"""The running of a sweep, apart from Ray: which trial is next, what each has reported, and how they rank."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gridarena.envs.registry import make_source
from gridarena.errors import InputError
from gridarena.evaluation.report.files import write_csv
from gridarena.files import read_files, write_files
from gridarena.models.places import SWEEP_FILE
from gridarena.training.config import TrainConfig
from gridarena.training.keys import changed
from gridarena.training.runs.folder import write_config_file
from gridarena.training.runs.mirror import Mirror
from gridarena.training.runs.progress import Progress
from gridarena.training.seeds import Stream
from gridarena.training.sweeps.record import Record, Trial
from gridarena.training.sweeps.space import Sweep, Values

TABLE_FILE, BEST_FILE = "trials.csv", "best.yaml"
_NEVER_DUE = 1e9  # seconds: a trial is judged at its reports, and not in between


class Study:
    def __init__(self, folder: Path, config: TrainConfig, sweep: Sweep, progress: Progress) -> None:
        self.folder, self.sweep, self._config, self._progress = folder, sweep, config, progress
        self._mirror = Mirror(config.mirror, [SWEEP_FILE], progress.warn) if config.mirror else None
        self.record = self._open()
        if self._mirror and (files := self._mirror.fetch(self.record.stamp if self.record.saves else None)):
            write_files(folder, files)
            self.record = self._open()
        for trial in self.record.trials:
            if trial.status == "failed":  # the cause may have passed, as a full disk or an outage does
                trial.status, trial.error = "running", None

    def open_trials(self) -> Iterator[Trial]:
        """Each new one is proposed only when it is asked for, from all that is known by then."""
        trials = self.record.trials
        yield from [trial for trial in trials if trial.status == "running"]
        while len(trials) < self.sweep.size:
            history = [(t.values, t.objective) for t in trials if t.status != "running" and t.objective is not None]
            values = self.sweep.propose(len(trials), Stream.SEARCH.of(self._config.seed), history)
            trials.append(Trial(number=len(trials), values=values))
            self._save()
            yield trials[-1]

    def config_of(self, trial: Trial) -> dict[str, Any]:
        own = self._config.as_part(self.folder.absolute(), str(trial.number)).plain()
        alone = {"cluster": {"address": None, "cpus": self._config.cluster.cpus or 1, "learners": 1}}
        config = changed(own, {**alone, "evaluation.every_seconds": _NEVER_DUE, **trial.values})
        # A trial has a working folder of its own, so the user's paths are followed here.
        with contextlib.suppress(InputError):  # the trial then fails with the same error
            config["env"] = make_source(config["env"]).config()
        if config["mirror"] and "://" not in config["mirror"]:
            config["mirror"] = str(Path(config["mirror"]).expanduser().absolute())
        return config

    def report(self, trial: Trial, report: int, objective: float, agent_steps: int) -> None:
        trial.objectives[report], trial.agent_steps = objective, agent_steps
        self._save()

    def close(self, trial: Trial, confirmed: float | None = None, error: str | None = None) -> None:
        trial.confirmed, trial.error = confirmed, error
        trial.status = "failed" if error else "finished" if self.sweep.reports in trial.objectives else "stopped"
        self._save()
        outcome = error or f"{self.sweep.objective} {trial.objective:.4g}"
        self._progress.say(f"trial {trial.number} {trial.status}: {outcome}  ({describe(trial.values)})")

    def ranked(self) -> list[Trial]:
        """Those that came further stand higher, since objectives at different budgets do not compare."""

        def merit(trial: Trial) -> tuple[int, float]:
            if trial.objective is None:
                return 0, 0.0
            return max(trial.objectives), trial.objective * (1 if self.sweep.mode == "max" else -1)

        return sorted(self.record.trials, key=merit, reverse=True)

    def conclude(self) -> Trial | None:
        """Write the table, and the config of the best trial, which it returns."""
        ranked = self.ranked()
        rows = [
            {"rank": rank, "trial": trial.number, "status": trial.status, "objective": trial.objective}
            | trial.model_dump(include={"confirmed", "agent_steps"})
            | trial.values
            | {"error": trial.error}
            for rank, trial in enumerate(ranked, start=1)
        ]
        write_csv(self.folder / TABLE_FILE, rows)
        if best := next((trial for trial in ranked if trial.status == "finished"), None):
            config = changed(self._config.plain(), {**best.values, "cluster.learners": 1}) | {
                "run_dir": None,
                "mirror": None,
            }
            write_config_file(self.folder / BEST_FILE, config)
        self._save()
        return best

    def wait_for_mirror(self) -> None:
        if self._mirror:
            self._mirror.close()

    def _open(self) -> Record:
        return Record.open(self.folder, {**self._config.plain(), "sweep": self.sweep.plain()})

    def _save(self) -> None:
        self.record.save(self.folder)
        if self._mirror:
            self._mirror.send(self.record.stamp, read_files(self.folder, (TABLE_FILE, BEST_FILE, SWEEP_FILE)))


def describe(values: Values) -> str:
    return " ".join(f"{key}={shown(value)}" for key, value in values.items())


def shown(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value).replace(" ", "")
