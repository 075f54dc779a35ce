"""The running of a sweep, apart from Ray: which trial is next, what each has reported, and how they rank."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gridarena import archive
from gridarena.errors import InputError
from gridarena.evaluation.report.files import write_csv
from gridarena.files import read_files, write_atomically, write_files
from gridarena.keys import changed
from gridarena.models.places import SWEEP_FILE
from gridarena.training.config import TrainConfig
from gridarena.training.resume import as_begun
from gridarena.training.runs.folder import RunFolder, write_config_file
from gridarena.training.runs.mirror import Mirror
from gridarena.training.runs.progress import Progress
from gridarena.training.runs.session import caught_up, mirror_of
from gridarena.training.seeds import Stream
from gridarena.training.sweeps.placing import portable
from gridarena.training.sweeps.population import successions
from gridarena.training.sweeps.record import SWEEP_FORMAT, Record, Succession, Trial
from gridarena.training.sweeps.space import Pbt, Sweep, Values

TABLE_FILE, BEST_FILE, INHERITANCES = "trials.csv", "best.yaml", "inheritances"
_NEVER_DUE = 1e9  # seconds: a trial is judged at its reports, and not in between


class Leg(NamedTuple):
    """What a worker is to do of a trial."""

    config: dict[str, Any]
    seeds: Sequence[int] | None = None
    until: int | None = None
    """The report after which the trial waits for the rest of its population."""
    inheritance: str | None = None
    """The file with the weights that it is to go on from."""

    def runs(self) -> list[TrainConfig]:
        config = TrainConfig.parse(self.config)
        folder = Path(str(config.run_dir))
        return [
            config.as_part(folder, f"seed-{seed}").model_copy(update={"seed": seed}) for seed in self.seeds or ()
        ] or [config]


class Study:
    def __init__(self, folder: Path, config: TrainConfig, sweep: Sweep, progress: Progress) -> None:
        self.folder, self.sweep, self.config, self._progress = folder, sweep, config, progress
        self._mirror = Mirror(config.mirror, [SWEEP_FILE], progress.warn) if config.mirror else None
        self.record = self._open()
        if self._mirror and (files := self._mirror.fetch(self.record.stamp if self.record.saves else None)):
            write_files(folder, files)
            self.record = self._open()
        for trial in self.record.trials:
            if trial.status == "failed":  # the cause may have passed, as a full disk or an outage does
                trial.status, trial.error = "running", None

    def open_trials(self) -> Iterator[Trial | None]:
        """Each new one is proposed only when it is asked for, from all that is known by then.

        A population's trials come again in each generation, and None means that the next has to wait for this one.
        """
        trials = self.record.trials
        yield from self._due()
        while len(trials) < self.sweep.size:
            history = [(t.values, t.objective) for t in trials if t.status != "running" and t.objective is not None]
            values = self.sweep.propose(len(trials), Stream.SEARCH.of(self.config.seed), history)
            trials.append(Trial(number=len(trials), values=values))
            self._save()
            yield trials[-1]
        while self.sweep.pbt and self.record.generation + 1 < self.sweep.reports:
            while self._due():
                yield None
            self._breed(self.sweep.pbt)
            yield from self._due()

    def leg_of(self, trial: Trial) -> Leg:
        own = self.config.as_part(self.folder, str(trial.number)).plain()
        config = changed(own, {"evaluation.every_seconds": _NEVER_DUE, **trial.values})
        try:
            config = portable(TrainConfig.parse(config)).plain()
        except InputError:  # the trial fails with the same error
            return Leg(config)
        inheritance = str(self._inheritance(trial, trial.successions[-1].report)) if trial.successions else None
        return Leg(config, self.sweep.seeds, self.record.generation + 1 if self.sweep.pbt else None, inheritance)

    def report(
        self, trial: Trial, report: int, objective: float, agent_steps: int, by_seed: Sequence[float] = ()
    ) -> None:
        trial.objectives[report], trial.agent_steps, trial.by_seed = objective, agent_steps, list(by_seed)
        self._save()

    def close(
        self, trial: Trial, confirmed: float | None = None, error: str | None = None, has_ended: bool = False
    ) -> None:
        """A trial `has_ended` early if a hook has stopped it."""
        trial.confirmed, trial.error = confirmed, error
        trial.status = (
            "failed" if error else "finished" if has_ended or self.sweep.reports in trial.objectives else "stopped"
        )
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
            | {f"seed {seed}": figure for seed, figure in zip(self.sweep.seeds or (), trial.by_seed, strict=False)}
            | trial.values
            | {"error": trial.error}
            for rank, trial in enumerate(ranked, start=1)
        ]
        write_csv(self.folder / TABLE_FILE, rows)
        best = next((trial for trial in ranked if trial.status == "finished"), None)
        if best and not self.sweep.pbt:  # whose best is the work of a history of values
            config = changed(self.config.plain(), {**best.values, "cluster.learners": 1}) | {
                "run_dir": None,
                "mirror": None,
            }
            write_config_file(self.folder / BEST_FILE, config)
        self._save()
        return best

    def wait_for_mirror(self) -> None:
        if self._mirror:
            self._mirror.close()

    def _due(self) -> list[Trial]:
        """Those that have yet to end, or in a population to make the present generation's report."""
        report = self.record.generation + 1
        is_between = self.sweep.pbt and report < self.sweep.reports
        return [t for t in self.record.trials if t.status == "running" and not (is_between and report in t.objectives)]

    def _breed(self, settings: Pbt) -> None:
        """The parents' weights are put aside first, since the parents go on while their children take them."""
        report, living = self.record.generation + 1, [trial for trial in self.ranked() if trial.status == "running"]
        seed = Stream.POPULATION.of(self.config.seed, report)
        for child, parent, values in successions(living, self.sweep.space, settings, seed):
            (run,), warn = self.leg_of(parent).runs(), self._progress.warn
            checkpoint: Any = caught_up(RunFolder(Path(str(run.run_dir))), mirror_of(run, warn), warn)
            learnt = {part: checkpoint["algorithm"][part] for part in ("weights", "moments")}
            content = archive.pack({"format": SWEEP_FORMAT, "report": report, **learnt})
            write_atomically(self._inheritance(child, report), content)
            child.successions.append(Succession(report=report, parent=parent.number, values_before=child.values))
            child.values = values
            self._progress.say(
                f"after report {report}, trial {child.number} takes over from {parent.number}  ({describe(values)})"
            )
        self.record.generation = report
        self._save()

    def _inheritance(self, trial: Trial, report: int) -> Path:
        return self.folder.absolute() / INHERITANCES / f"{trial.number}-{report}.safetensors"

    def _open(self) -> Record:
        record = Record.open(self.folder, {**self.config.plain(), "sweep": self.sweep.plain()})
        self.config = as_begun(record.config, self.config)
        record.require_same({**self.config.plain(), "sweep": self.sweep.plain()}, self.folder)
        return record

    def _save(self) -> None:
        self.record.save(self.folder)
        if self._mirror:
            self._mirror.send(
                self.record.stamp, read_files(self.folder, (f"{INHERITANCES}/*", TABLE_FILE, BEST_FILE, SWEEP_FILE))
            )


def describe(values: Values) -> str:
    return " ".join(f"{key}={shown(value)}" for key, value in values.items())


def shown(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value).replace(" ", "")
