"""The running of a sweep: which trial is next, what each has reported, and how they rank."""

import contextlib
import functools
import secrets
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from gridarena import archive
from gridarena.compose import Composed
from gridarena.errors import InputError
from gridarena.evaluation.report.digits import written
from gridarena.evaluation.report.files import write_csv
from gridarena.files import locked, read_files, write_atomically, write_files
from gridarena.keys import flatten, shown
from gridarena.models.places import CHECKPOINTS, SWEEP_FILE
from gridarena.training.config import Place, TrainConfig, settings_of
from gridarena.training.resume import amended, mirror_of, with_typed
from gridarena.training.runs.config_file import History, write_config_file
from gridarena.training.runs.folder import PLAYERS, RunFolder
from gridarena.training.runs.mirror import Mirror
from gridarena.training.runs.opening import INHERITED, make_ready
from gridarena.training.runs.progress import Progress
from gridarena.training.seeds import Stream
from gridarena.training.sweeps.judging import with_one_game
from gridarena.training.sweeps.population import successions
from gridarena.training.sweeps.record import SWEEP_FORMAT, Record, Succession, Trial
from gridarena.training.sweeps.scheduler import Work
from gridarena.training.sweeps.space import Pbt, Sweep, Values
from gridarena.training.sweeps.trial import OBJECTIVE, REPORT, Assignment, Result

TABLE_FILE, BEST_FILE, INHERITANCES = "trials.csv", "best.yaml", "inheritances"
_NEVER_DUE = 1e9  # seconds: a trial is judged at its reports, and not in between


class Study:
    def __init__(self, folder: Path, given: Composed, mirror: Mirror | None, progress: Progress) -> None:
        self.folder, self._mirror, self._progress, record = folder, mirror, progress, Record.read(folder)
        settings = with_typed(record.config, record.history.choices, given) if record else settings_of(given)
        self.config, self.sweep = TrainConfig.of_command(settings), Sweep.parse(settings["sweep"], "sweep")
        if record is None:  # a sweep that has begun goes on judging as it did
            self.config = with_one_game(self.config, self.sweep)
            settings = settings | {"evaluation": self.config.evaluation.plain()}
        self.players = folder / PLAYERS
        """Its copies of the policies that it names, so that all trials meet the same."""
        history = History(choices=given.choices)
        self.record = record or Record(identity=secrets.token_hex(6), config=settings, history=history)
        for line in self.record.take_on(self.config, self.sweep):
            progress.say(line)
        for trial in self.record.trials:
            if trial.status == "failed":  # the cause may have passed, as a full disk or an outage does
                trial.status, trial.error = "running", None

    @classmethod
    @contextlib.contextmanager
    def opened(cls, given: Composed, progress: Progress) -> Iterator[Self]:
        """New or resumed, after fetching it from a mirror that is ahead."""
        folder, mirror = Path(str(Place.of(given).run_dir)).expanduser(), None
        with locked(folder, "run_dir", "sweeping"), contextlib.ExitStack() as stack:
            record = Record.read(folder)
            places = [folder] if record else [folder, *folder.glob("[0-9]*")]
            if taken := next((each for each in places if (each / CHECKPOINTS).exists()), None):
                raise InputError(f"run_dir: {taken} holds a single run; choose another run_dir for the sweep")
            if uri := mirror_of(given, record.config if record else {}):
                mirror = stack.enter_context(Mirror(uri, [SWEEP_FILE], progress.warn))
                write_files(folder, mirror.fetch(record.stamp if record else None))
            yield cls(folder, given, mirror, progress)

    def work(self, callbacks: Sequence[Any]) -> Iterator[Work | None]:
        """Each trial's folder is made ready here, where the user's files are."""
        for trial in self.open_trials():
            if trial is None:
                yield None
                continue
            last = self._inheritance(trial, trial.successions[-1].report) if trial.successions else None
            inheritance = archive.unpack(last.read_bytes()) if last else None
            try:
                runs = [
                    make_ready(run, self._progress, self.players, inheritance).config for run in self.runs_of(trial)
                ]
            except InputError as error:
                self.note(trial, {"error": str(error)})
                continue
            until = self.record.generation + 1 if self.sweep.pbt else None
            assignment = Assignment(
                [str(run.run_dir) for run in runs], self.sweep.objective, self.sweep.reports, until, callbacks
            )
            yield Work(assignment, self.config.cluster, functools.partial(self.note, trial))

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

    def runs_of(self, trial: Trial) -> list[Composed]:
        """One for each seed. In W&B they are named after the values that they began with."""
        first, runs = trial.successions[0].values_before if trial.successions else trial.values, []
        seeds = {f"{trial.number}/seed-{seed}": {"seed": seed} for seed in self.sweep.seeds or ()}
        for name, own in (seeds or {str(trial.number): {}}).items():
            label = f"{self.config.wandb.name or ''} {trial.number}: {describe(first | own)}".lstrip()
            changes = self.config.part(self.folder, name, label) | {"evaluation.every_seconds": _NEVER_DUE}
            runs.append(run := Composed(amended(self.config.plain(), changes | trial.values | own)))
            run.typed, run.choices = set(flatten(run)), self.record.history.choices
        return runs

    def note(self, trial: Trial, result: Result) -> None:
        """A trial that is `done` without `finals` has been stopped, or waits for the rest of its population."""
        if "error" in result:
            trial.status, trial.error = "failed", result["error"]
        else:
            trial.objectives[result[REPORT]], trial.agent_steps = result[OBJECTIVE], result["agent_steps"]
            trial.by_seed = result["by_seed"] if self.sweep.seeds else []
            if finals := [each.get(self.sweep.objective.replace("eval/", "final/", 1)) for each in result["finals"]]:
                trial.status, trial.confirmed = "finished", None if None in finals else statistics.fmean(finals)
            elif result["done"] and not self.sweep.pbt:
                trial.status = "stopped"
        self._save()
        if trial.status != "running":
            outcome = trial.error or f"{self.sweep.objective} {as_figure(trial.objective)}"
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
            changes = best.values | {"cluster.learners": 1, "run_dir": None, "mirror": None}
            write_config_file(self.folder / BEST_FILE, amended(self.config.plain(), changes), History())
        self._save()
        return best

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
            given = self.runs_of(parent)[0]
            with (run := RunFolder(Path(given["run_dir"]))).opened(given, self._progress.warn):
                learnt = {part: each for part, each in run.checkpoint["algorithm"].items() if part in INHERITED}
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
        return self.folder / INHERITANCES / f"{trial.number}-{report}.safetensors"

    def _save(self) -> None:
        self.record.save(self.folder)
        if self._mirror:
            parts = (f"{PLAYERS}/*/*", f"{INHERITANCES}/*", TABLE_FILE, BEST_FILE, SWEEP_FILE)
            self._mirror.send(self.record.stamp, read_files(self.folder, parts))


def describe(values: Values) -> str:
    return " ".join(f"{key}={rounded(value)}" for key, value in values.items())


def as_figure(objective: float | None) -> str:
    """With one digit more than usual, since trials are often close."""
    return "" if objective is None else written(objective, digits=4)


def rounded(value: Any) -> str:
    """A key's value, as it would be typed."""
    return f"{value:.4g}" if isinstance(value, float) else shown(value)
