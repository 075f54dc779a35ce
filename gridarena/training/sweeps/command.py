"""`gridarena train sweep=<name>`, and `gridarena train -m`."""

import functools
import shlex
import types
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ray.tune.schedulers import ASHAScheduler

from gridarena.compose import Composed
from gridarena.errors import InputError
from gridarena.evaluation.players.roster import keep_copies
from gridarena.evaluation.report.tables import Table, print_table
from gridarena.evaluation.tournament.matches import unwatched
from gridarena.keys import changed, flatten
from gridarena.models.policy import Policy
from gridarena.training.assessment import as_metrics, assess
from gridarena.training.checks import checked_task
from gridarena.training.config import TrainConfig
from gridarena.training.distributed.launch import code_of
from gridarena.training.hooks import Hooks
from gridarena.training.initialization import initial_weights
from gridarena.training.runs.opening import make_ready
from gridarena.training.runs.progress import Progress
from gridarena.training.seeds import Stream
from gridarena.training.strength import Scale
from gridarena.training.sweeps.record import Trial
from gridarena.training.sweeps.scheduler import Work, run_all
from gridarena.training.sweeps.space import Sweep
from gridarena.training.sweeps.study import BEST_FILE, TABLE_FILE, Study, as_figure, describe, rounded
from gridarena.training.sweeps.trial import OBJECTIVE, REPORT, Assignment, Result
from gridarena.training.task import Task

TRIALS_CHECKED_FIRST = 16


def multirun(jobs: Sequence[Composed], progress: Progress) -> None:
    """One that fails does not stop the others, and its error is raised at the end."""

    def note(run_dir: str, result: Result) -> None:
        if "error" in result:
            errors.append(f"the job in {run_dir} has failed: {result['error']}")

    tasks, errors = [make_ready(job, progress) for job in jobs], list[str]()
    configs = [task.config for task in tasks]
    clusters = {str(config.run_dir): config.cluster for config in configs}
    work = (Work(Assignment([each]), cluster, functools.partial(note, each)) for each, cluster in clusters.items())
    code = [target for task in tasks for target in code_of(task, Hooks())]
    run_all(work, TrainConfig.of_command(jobs[0]).cluster, configs, code, progress.say)
    if errors:
        raise InputError("\n".join(errors))


def sweep(given: Composed, callbacks: Sequence[Any], progress: Progress) -> tuple[Path, float | None]:
    """Returns the best trial's run, or with seeds its first, and its objective."""
    with Study.opened(given, progress) as study:
        config, settings, trials = study.config, study.sweep, study.record.trials
        ended = sum(trial.status != "running" for trial in trials)
        if is_unfinished := ended < max(settings.size, len(trials)):
            task, hooks = _a_valid_trial(config, settings, study.players), Hooks.of(config.hooks, callbacks)
            _check_objective(task, settings.objective)
            keep_copies(task.players, study.players)
            if study.record.forget_former_strengths(settings.objective, task.judged_on.team_count > 1):
                progress.say("Its trials were ranked by their mean win rate or return, and are now rated instead")
        earlier = f", of which {ended} have ended" if ended else ""
        progress.say(f"Sweeping {settings.size} trials in {study.folder}{earlier}")
        if rules := _common_rules(config, settings):
            progress.say(f"Every trial is judged with {rules}")
        if is_unfinished:
            work, code = study.work(callbacks), [*code_of(task, hooks), *settings.targets]
            run_all(work, config.cluster, [config], code, progress.say, settings.side_by_side, _asha(settings, trials))
        best = _conclude(study, progress)
        if unsent := [trial for trial in trials if str(trial.error).startswith("mirror:")]:
            raise InputError(f"trial {unsent[0].number}: {unsent[0].error}")
    return Path(study.runs_of(best)[0]["run_dir"]), best.objective


def _common_rules(config: TrainConfig, settings: Sweep) -> str:
    """What the game of evaluation has for the options that the space changes."""
    rules = flatten({"env": config.evaluation.env})
    return describe({key: rules[key] for key in rules for swept in settings.space if f"{key}.".startswith(f"{swept}.")})


def _a_valid_trial(config: TrainConfig, settings: Sweep, players: Path) -> Task:
    """Some values may not go together, and fail only their trial. If all of the first do, the space is at fault."""
    if not config.cluster.is_one_process:
        raise InputError(
            "cluster: each trial of a sweep is one process, so runners should be 0, and learners 1 or auto"
        )
    base, errors = config.alone(here=True).plain(), []
    for number in range(min(settings.size, TRIALS_CHECKED_FIRST)):
        try:
            values = settings.propose(number, Stream.SEARCH.of(config.seed))
            return checked_task(TrainConfig.parse(changed(base, values)), players)
        except InputError as error:
            errors.append(error)
    raise InputError(f"none of the sweep's first trials is a valid config: {errors[0]}")


def _check_objective(task: Task, objective: str) -> None:
    """By one real evaluation, which also compiles the game for the trials on this machine."""
    task.judged_on.require_an_end()
    policy = Policy(task.description, initial_weights(task))
    found = assess(task, Scale(task), [policy], 0, 2, Stream.INTERIM_EVALUATION.of(task.config.seed), unwatched)
    if objective not in (names := as_metrics(task, found, "eval")):
        allowed = ", ".join(names) or "none, while evaluation.opponents is empty"
        raise InputError(f"sweep.objective: there is no figure {objective}; allowed: {allowed}")


def _asha(settings: Sweep, trials: Sequence[Trial]) -> Any:
    """It is told the reports of the trials that ended before a resume, so that its bars stand where they stood."""
    if settings.asha is None:
        return None
    grace, reduction = settings.asha.grace, settings.asha.reduction
    scheduler: Any = ASHAScheduler(REPORT, OBJECTIVE, settings.mode, settings.reports, grace, reduction)
    for trial in trials:
        if trial.status != "running":
            stand_in = types.SimpleNamespace(trial_id=f"earlier {trial.number}")
            scheduler.on_trial_add(None, stand_in)
            for report, objective in trial.objectives.items():
                scheduler.on_trial_result(None, stand_in, {REPORT: report, OBJECTIVE: objective})
    return scheduler


def _conclude(study: Study, progress: Progress) -> Trial:
    best, keys = study.conclude(), list(study.sweep.space)
    rows = [
        [str(trial.number), trial.status, f"{trial.agent_steps:,}"]
        + [as_figure(trial.objective), as_figure(trial.confirmed)]
        + [rounded(trial.values[key]) for key in keys]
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
        progress.say(f"  gridarena train --config-dir {shlex.quote(str(study.folder))} --config-name best")
    return best
