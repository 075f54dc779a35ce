"""`gridarena train sweep=<name>`."""

import contextlib
from pathlib import Path
from typing import Any

from gridarena.cluster.embedded import local_ray
from gridarena.cluster.joining import joined
from gridarena.envs.errors import InputError
from gridarena.evaluation.tables import Table, print_table
from gridarena.files import locked
from gridarena.machine import available_cpus
from gridarena.models.places import SWEEP_FILE
from gridarena.signals import deferred_signals
from gridarena.training.config import TrainConfig
from gridarena.training.keys import changed
from gridarena.training.plan import INTERIM_EVALUATION, SEARCH, Plan
from gridarena.training.progress import Progress
from gridarena.training.run_folder import RunFolder
from gridarena.training.sweeps.book import BEST_FILE, TABLE_FILE, Book, shown
from gridarena.training.sweeps.space import Sweep

TRIALS_CHECKED_FIRST = 16


def sweep(config: TrainConfig, given: Any, progress: Progress) -> int | None:
    """Returns the signal that ended it early, if one did."""
    settings, cluster, folder = Sweep.parse(given, "sweep"), config.cluster, Path(str(config.run_dir)).expanduser()
    if cluster.runners or cluster.learners:
        raise InputError("cluster: each trial of a sweep is one process, so runners and learners should be 0")
    places = [folder] if (folder / SWEEP_FILE).exists() else [folder, *folder.glob("[0-9]*")]
    if taken := next((place for place in places if RunFolder(place).has_checkpoints), None):
        raise InputError(f"run_dir: {taken} holds a single run; choose another run_dir for the sweep")
    _check_objective(_a_valid_trial(config, settings), settings.objective)

    with locked(folder, "run_dir", "sweeping"), contextlib.ExitStack() as stack:
        book = Book(folder, config, settings, progress)
        stack.callback(book.wait_for_mirror)
        ended = sum(trial.status != "running" for trial in book.record.trials)
        progress.say(f"Sweeping {settings.size} trials in {folder}" + f", of which {ended} have ended" * bool(ended))
        if ended < max(settings.size, len(book.record.trials)):
            stack.enter_context(
                joined(cluster, [*config.targets, *settings.targets])
                if cluster.address
                else local_ray(available_cpus(), _gpus(config))
            )
            from gridarena.training.sweeps.tuning import run_trials  # after Ray's settings are made

            with deferred_signals() as signals:
                run_trials(book, cluster, signals)
            if signals:
                return signals[0]
        _conclude(book, progress)
    return None


def _gpus(config: TrainConfig) -> int:
    import torch

    return torch.cuda.device_count() if config.cluster.gpus else 0


def _a_valid_trial(config: TrainConfig, settings: Sweep) -> Plan:
    """Some values may not go together, and fail only their trial. If all of the first do, the space is at fault."""
    base = changed(config.plain(), {"cluster": {"cpus": None, "gpus": 0}}) if config.cluster.address else config.plain()
    errors = []
    for number in range(min(settings.size, TRIALS_CHECKED_FIRST)):
        try:
            return Plan(TrainConfig.parse(changed(base, settings.propose(number, [config.seed, SEARCH]))))
        except InputError as error:
            errors.append(error)
    raise InputError(f"none of the sweep's first trials is a valid config: {errors[0]}")


def _check_objective(plan: Plan, objective: str) -> None:
    """By one real evaluation, which also compiles the game for the trials on this machine."""
    from gridarena.models.policy import Policy
    from gridarena.training.assessment import as_metrics, assess

    plan.judged_on.require_an_end()
    rows = assess(plan, Policy(plan.description, plan.first_weights()), 1, plan.seed(INTERIM_EVALUATION), False)
    if objective not in (names := as_metrics(plan, rows, "eval")):
        allowed = ", ".join(names) or "none, while evaluation.opponents is empty"
        raise InputError(f"sweep.objective: there is no figure {objective}; allowed: {allowed}")


def _conclude(book: Book, progress: Progress) -> None:
    best, keys = book.conclude(), list(book.sweep.space)
    rows = [
        [str(trial.number), trial.status, f"{trial.agent_steps:,}"]
        + ["" if figure is None else shown(figure) for figure in (trial.objective, trial.confirmed)]
        + [shown(trial.values[key]) for key in keys]
        for trial in book.ranked()
    ]
    title = f"\nBy {book.sweep.objective}. 'confirmed' is the same figure on games that chose nothing."
    print_table(progress.console, Table(title, ["trial", "status", "steps", "objective", "confirmed", *keys], rows))
    if best is None:
        raise InputError(f"no trial has finished; {book.folder / TABLE_FILE} gives each one's error")
    progress.say(f"Wrote {book.folder / TABLE_FILE} and {book.folder / BEST_FILE}. To train the best config again:")
    progress.say(f"  gridarena train --config-dir {book.folder} --config-name best")
