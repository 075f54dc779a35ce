"""Opening a run, new or resumed, and starting its training. All that can be refused is, before Ray starts."""

import contextlib
import math
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gridarena.compose import Composed
from gridarena.imports import heavy_imports
from gridarena.keys import changed, differing, shown
from gridarena.machine import available_cpus
from gridarena.training import planning
from gridarena.training.checks import checked_task
from gridarena.training.config import AUTO, Place, TrainConfig
from gridarena.training.distributed.launch import Workers, ray_for
from gridarena.training.hooks import Hooks
from gridarena.training.resume import require_resumable, with_typed
from gridarena.training.runs.config_file import History
from gridarena.training.runs.folder import RunFolder
from gridarena.training.runs.progress import Progress
from gridarena.training.runs.tracking import tracked
from gridarena.training.task import Task

if TYPE_CHECKING:
    from gridarena.training.rllib.trainee import Trainee
    from gridarena.training.runs.trainer import Trainer

INHERITED = ("weights", "moments", "references", "scale")
NOT_RESTORED = "Not restored under RLlib: games in progress, failure pools, buffers, target networks, KL weights"


@contextlib.contextmanager
def opened(
    given: Composed, progress: Progress, copy: Path | None = None, for_trial: bool = False, players: Path | None = None
) -> Iterator[tuple[RunFolder, Task]]:
    """The folder has a checkpoint to start from, and nothing in it has changed yet.

    `copy` stands in for `run_dir`, on a machine that does not have that. A run `for_trial` is made ready here, to be
    trained in one process on any node. `players` has a sweep's copies of them, for a run that has none of its own.
    """
    folder = RunFolder(copy or Path(str(Place.of(given).run_dir)).expanduser())
    with folder.opened(given, progress.warn):
        is_new = not (folder.has_begun if for_trial else folder.checkpoint)
        config = TrainConfig.of_command(given) if is_new else _resumed(folder, given)
        players = folder.players if folder.players.exists() and not is_new else players
        task = checked_task(config.alone(here=True) if for_trial else config, players)
        if for_trial:
            Hooks.of(config.hooks)  # only to check them: they are made where the run starts
            task = task.with_config(task.config.model_copy(update={"cluster": config.alone().cluster}))
        if is_new:
            with heavy_imports():  # only now, so that a mistake in the config is reported without torch
                from gridarena.training.initialization import first_checkpoint

            ledger = folder.checkpoint.get("ledger") or {"run_id": secrets.token_hex(6)}
            folder.checkpoint = first_checkpoint(task) | {"ledger": ledger}
            folder.history = History(choices=given.choices)
        if task.config.algo.symmetric and not _stays_symmetric(task, folder.checkpoint):
            untied = {"algo.symmetric": False}
            task.asked, task.config = task.asked.with_values(untied), task.config.with_values(untied)
            progress.say("algo.symmetric=false, since the weights that it starts from are not symmetric")
        folder.history.note_auto_keys(config, given)
        require_resumable(folder.checkpoint["config"], task.config)
        yield folder, task


def _stays_symmetric(task: Task, checkpoint: Mapping[str, Any]) -> bool:
    """Weights are tied as they are made. Those that come from elsewhere may not be."""
    if checkpoint["config"]["algo"]["symmetric"] and not task.config.init_from:
        return True
    with heavy_imports():
        from gridarena.training.initialization import are_symmetric

    return are_symmetric(task, checkpoint["algorithm"]["weights"])


def make_ready(
    given: Composed, progress: Progress, players: Path | None = None, inheritance: Mapping[str, Any] | None = None
) -> Task:
    """Put all that a trial needs into its folder. With an `inheritance`, it goes on from what another has learnt."""
    run_dir = Path(given["run_dir"]).expanduser().absolute()  # a worker has a working folder of its own
    given = given.with_values({"run_dir": str(run_dir)})
    with opened(given, progress, for_trial=True, players=players) as (folder, task):
        folder.take_on(task)
        checkpoint = folder.checkpoint
        if is_heir := inheritance and checkpoint["ledger"].get("inherited_at", 0) < inheritance["report"]:
            checkpoint["ledger"]["inherited_at"] = inheritance["report"]
            checkpoint["algorithm"] |= {part: each for part, each in inheritance.items() if part in INHERITED}
        if is_heir or not folder.has_begun:
            folder.save_checkpoint(checkpoint, task.config.checkpoint.keep)
        return task


def _resumed(folder: RunFolder, given: Composed) -> TrainConfig:
    """With what was typed, and with the changes without which that could not train."""
    settings = with_typed(folder.settings, folder.history.choices, given)
    config, changes = TrainConfig.of_command(settings), dict[str, Any]()
    cluster, budget = config.cluster, {"stop.steps": config.stop.steps, "stop.seconds": config.stop.seconds}
    was_auto = "cluster.learners" in folder.history.auto_keys
    count = cluster.collector_count if config.algo.is_rllibs else cluster.learner_count
    may_not_fit = was_auto if cluster.address else count > available_cpus()
    if may_not_fit and "cluster.learners" not in given.typed:
        changes["cluster.learners"] = AUTO
        if config.algo.is_rllibs and "cluster.runners" not in given.typed:  # which `auto` has chosen too
            changes["cluster.runners"] = 0
    used = {"stop.steps": folder.count("agent_steps"), "stop.seconds": folder.checkpoint["ledger"].get("seconds", 0)}
    if any(budget[key] for key in budget.keys() & given.typed):  # a budget of one kind, where the other is spent
        changes |= {key: None for key in budget.keys() - given.typed if used[key] >= (budget[key] or math.inf)}
    return TrainConfig.of_command(changed(settings, changes))


@contextlib.contextmanager
def started(folder: RunFolder, task: Task, callbacks: Sequence[Any], progress: Progress) -> Iterator["Trainer"]:
    hooks = Hooks.of(task.config.hooks, callbacks)
    progress.say(f"{'Resuming' if folder.has_begun else 'Training'} {task.source.name} in {folder.path}")
    for line in (*task.source.describe(), *_rules_of_training(task)):
        progress.say(line)
    progress.warn_once(task.warnings)
    for name in sorted(folder.checkpoint["algorithm"].get("hooks", {}).keys() - hooks.names):
        progress.warn(f"the run has had the hook {name}, and goes on without it")
    with contextlib.ExitStack() as stack:
        with heavy_imports():
            start = _rllibs_algorithm if task.config.algo.is_rllibs else _our_algorithm
            algorithm = stack.enter_context(start(task, hooks, progress.warn))
            from gridarena.training.runs.trainer import Trainer

        task = algorithm.task
        if not folder.has_begun:  # on a cluster, it was planned before the number of Learners was known
            folder.checkpoint["config"] = task.config.plain()
        elif task.config.algo.is_rllibs:
            progress.say(NOT_RESTORED)
        for line in (_placement(task), *planning.describe(task)):
            progress.say(line)
        tracker = stack.enter_context(tracked(task.config, folder.path, folder.stamp.identity, progress.warn))
        yield stack.enter_context(contextlib.closing(Trainer(algorithm, folder, progress, tracker)))


@contextlib.contextmanager
def _our_algorithm(task: Task, hooks: Hooks, warn: Callable[[str], None]) -> Iterator["Trainee"]:
    with ray_for(task, hooks), contextlib.closing(Workers.send_for(task, hooks, warn)) as workers:
        from gridarena.training.rllib.algorithm import Gridarena  # the workers start while this is imported
        from gridarena.training.rllib.config import GridarenaConfig

        yield Gridarena(GridarenaConfig().showing(workers.task), workers=workers)


def _rllibs_algorithm(task: Task, hooks: Hooks, warn: Callable[[str], None]) -> "AbstractContextManager[Trainee]":
    from gridarena.training.rllib.unmodified import running

    return running(task, hooks, warn)


def _rules_of_training(task: Task) -> list[str]:
    if not (rules := differing(task.unshielded.config(), task.judged_on.config())):
        return []
    trained, judged = (" ".join(f"{key}={shown(both[side])}" for key, both in rules.items()) for side in (0, 1))
    return [f"Training plays with {trained}", f"Evaluation and the saved policy with {judged}"]


def _placement(task: Task) -> str:
    cluster, reason = task.config.cluster, task.why_games_stay_on_cpu()
    learners = "1 Learner" if cluster.learner_count == 1 else f"{cluster.learner_count} Learners"
    if not cluster.gpus:
        return f"{learners} on the CPU" + (f", fed by {cluster.runners} runners" if cluster.runners else "")
    return f"{learners} on the GPU. The games are " + (f"on the CPU, since {reason}" if reason else "there too")
