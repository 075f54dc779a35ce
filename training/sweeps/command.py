"""`gridarena train sweep=<name>`."""

import contextlib
from pathlib import Path
from typing import Any

from gridarena.cluster.embedded import local_ray
from gridarena.cluster.joining import joined
from gridarena.errors import InputError
from gridarena.evaluation.report.tables import Table, print_table
from gridarena.files import locked
from gridarena.machine import available_cpus
from gridarena.models.places import SWEEP_FILE
from gridarena.signals import deferred_signals
from gridarena.training.checks import checked_task
from gridarena.training.config import TrainConfig
from gridarena.training.keys import changed
from gridarena.training.runs.folder import RunFolder
from gridarena.training.runs.progress import Progress
from gridarena.training.seeds import Stream
from gridarena.training.sweeps.space import Sweep
from gridarena.training.sweeps.study import BEST_FILE, TABLE_FILE, Study, shown
from gridarena.training.task import Task

TRIALS_CHECKED_FIRST = 16


def sweep(config: TrainConfig, given: Any, progress: Progress) -> int | None:
    """Returns the signal that ended it early, if one did."""
    settings, cluster, folder = Sweep.parse(given, "sweep"), config.cluster, Path(str(config.run_dir)).expanduser()
    if cluster.runners or cluster.learner_count > 1:
        raise InputError(
            "cluster: each trial of a sweep is one process, so runners should be 0, and learners 1 or auto"
        )
    places = [folder] if (folder / SWEEP_FILE).exists() else [folder, *folder.glob("[0-9]*")]
    if taken := next((place for place in places if RunFolder(place).has_checkpoints), None):
        raise InputError(f"run_dir: {taken} holds a single run; choose another run_dir for the sweep")
    _check_objective(_a_valid_trial(config, settings), settings.objective)

    with locked(folder, "run_dir", "sweeping"), contextlib.ExitStack() as stack:
        study = Study(folder, config, settings, progress)
        stack.callback(study.wait_for_mirror)
        ended = sum(trial.status != "running" for trial in study.record.trials)
        progress.say(f"Sweeping {settings.size} trials in {folder}" + f", of which {ended} have ended" * bool(ended))
        if ended < max(settings.size, len(study.record.trials)):
            stack.enter_context(
                joined(cluster, [*config.targets, *settings.targets])
                if cluster.address
                else local_ray(available_cpus(), _gpus(config))
            )
            from gridarena.training.sweeps.tuning import run_trials  # after Ray's settings are made

            with deferred_signals() as signals:
                run_trials(study, cluster, signals)
            if signals:
                return signals[0]
        _conclude(study, progress)
    return None


def _gpus(config: TrainConfig) -> int:
    import torch

    return torch.cuda.device_count() if config.cluster.gpus else 0


def _a_valid_trial(config: TrainConfig, settings: Sweep) -> Task:
    """Some values may not go together, and fail only their trial. If all of the first do, the space is at fault."""
    base = changed(config.plain(), {"cluster": {"cpus": None, "gpus": 0}}) if config.cluster.address else config.plain()
    errors = []
    for number in range(min(settings.size, TRIALS_CHECKED_FIRST)):
        try:
            values = settings.propose(number, Stream.SEARCH.of(config.seed))
            return checked_task(TrainConfig.parse(changed(base, {**values, "cluster.learners": 1})))
        except InputError as error:
            errors.append(error)
    raise InputError(f"none of the sweep's first trials is a valid config: {errors[0]}")


def _check_objective(task: Task, objective: str) -> None:
    """By one real evaluation, which also compiles the game for the trials on this machine."""
    from gridarena.models.policy import Policy
    from gridarena.training.runs.assessment import as_metrics, assess
    from gridarena.training.runs.initial_weights import initial_weights

    task.judged_on.require_an_end()
    policy = Policy(task.description, initial_weights(task))
    rows = assess(task, policy, 1, Stream.INTERIM_EVALUATION.of(task.config.seed), baselines=False)
    if objective not in (names := as_metrics(task, rows, "eval")):
        allowed = ", ".join(names) or "none, while evaluation.opponents is empty"
        raise InputError(f"sweep.objective: there is no figure {objective}; allowed: {allowed}")


def _conclude(study: Study, progress: Progress) -> None:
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
    progress.say(f"Wrote {study.folder / TABLE_FILE} and {study.folder / BEST_FILE}. To train the best config again:")
    progress.say(f"  gridarena train --config-dir {study.folder} --config-name best")
