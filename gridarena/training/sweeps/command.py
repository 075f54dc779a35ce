"""`gridarena train sweep=<name>`."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gridarena.errors import InputError
from gridarena.evaluation.report.tables import Table, print_table
from gridarena.files import locked
from gridarena.keys import changed
from gridarena.models.places import SWEEP_FILE
from gridarena.signals import StoppedBySignalError, deferred_signals
from gridarena.training.checks import checked_task
from gridarena.training.config import TrainConfig
from gridarena.training.hooks import Hooks
from gridarena.training.runs.folder import RunFolder
from gridarena.training.runs.progress import Progress
from gridarena.training.seeds import Stream
from gridarena.training.sweeps.placing import ray_for_runs
from gridarena.training.sweeps.record import Trial
from gridarena.training.sweeps.space import Sweep
from gridarena.training.sweeps.study import BEST_FILE, TABLE_FILE, Study, shown
from gridarena.training.task import Task

TRIALS_CHECKED_FIRST = 16


def sweep(config: TrainConfig, given: Any, callbacks: Sequence[Any], progress: Progress) -> tuple[Path, float | None]:
    """Returns the best trial's run, or with seeds its first, and its objective."""
    settings, cluster, folder = Sweep.parse(given, "sweep"), config.cluster, Path(str(config.run_dir)).expanduser()
    if not cluster.is_one_process:
        raise InputError(
            "cluster: each trial of a sweep is one process, so runners should be 0, and learners 1 or auto"
        )
    places = [folder] if (folder / SWEEP_FILE).exists() else [folder, *folder.glob("[0-9]*")]
    if taken := next((place for place in places if RunFolder(place).has_checkpoints), None):
        raise InputError(f"run_dir: {taken} holds a single run; choose another run_dir for the sweep")
    hooks = Hooks.of(config.hooks, callbacks)
    _check_objective(_a_valid_trial(config, settings), settings.objective)

    with locked(folder, "run_dir", "sweeping"), contextlib.ExitStack() as stack:
        study = Study(folder, config, settings, progress)
        stack.callback(study.wait_for_mirror)
        ended = sum(trial.status != "running" for trial in study.record.trials)
        progress.say(f"Sweeping {settings.size} trials in {folder}" + f", of which {ended} have ended" * bool(ended))
        if ended < max(settings.size, len(study.record.trials)):
            stack.enter_context(ray_for_runs([config], [*settings.targets, *hooks.modules]))
            from gridarena.training.sweeps.tuning import run_trials

            with deferred_signals() as signals:
                run_trials(study, cluster, callbacks, signals)
            if signals:
                raise StoppedBySignalError(signals[0])
        best = _conclude(study, progress)
    return Path(str(study.leg_of(best).runs()[0].run_dir)), best.objective


def _a_valid_trial(config: TrainConfig, settings: Sweep) -> Task:
    """Some values may not go together, and fail only their trial. If all of the first do, the space is at fault."""
    base, errors = config.alone(here=True).plain(), []
    for number in range(min(settings.size, TRIALS_CHECKED_FIRST)):
        try:
            values = settings.propose(number, Stream.SEARCH.of(config.seed))
            return checked_task(TrainConfig.parse(changed(base, values)))
        except InputError as error:
            errors.append(error)
    raise InputError(f"none of the sweep's first trials is a valid config: {errors[0]}")


def _check_objective(task: Task, objective: str) -> None:
    """By one real evaluation, which also compiles the game for the trials on this machine."""
    from gridarena.models.policy import Policy
    from gridarena.training.assessment import as_metrics, assess
    from gridarena.training.beginning import initial_weights

    task.judged_on.require_an_end()
    policy = Policy(task.description, initial_weights(task))
    rows = assess(task, policy, 1, Stream.INTERIM_EVALUATION.of(task.config.seed), baselines=False)
    if objective not in (names := as_metrics(task, rows, "eval")):
        allowed = ", ".join(names) or "none, while evaluation.opponents is empty"
        raise InputError(f"sweep.objective: there is no figure {objective}; allowed: {allowed}")


def _conclude(study: Study, progress: Progress) -> Trial:
    best, keys = study.conclude(), list(study.sweep.space)
    rows = [
        [str(trial.number), trial.status, f"{trial.agent_steps:,}"]
        + ["" if figure is None else shown(figure) for figure in (trial.objective, trial.confirmed)]
        + [shown(trial.values[key]) for key in keys]
        for trial in study.ranked()
    ]
    title = f"\nBy {study.sweep.objective}. 'confirmed' is the same figure on games that chose nothing."
    print_table(progress.console, Table(title, ["trial", "status", "steps", "objective", "confirmed", *keys], rows))
    if best is None:
        raise InputError(f"no trial has finished; {study.folder / TABLE_FILE} gives each one's error")
    if study.sweep.pbt:
        progress.say(f"Wrote {study.folder / TABLE_FILE}. The best policy is in {study.folder / str(best.number)}")
    else:
        progress.say(
            f"Wrote {study.folder / TABLE_FILE} and {study.folder / BEST_FILE}. To train the best config again:"
        )
        progress.say(f"  gridarena train --config-dir {study.folder} --config-name best")
    return best
