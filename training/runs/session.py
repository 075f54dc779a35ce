"""Opening a run for training, new or resumed: everything that can be refused is, before Ray starts."""

import contextlib
import functools
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gridarena.files import write_files
from gridarena.imports import heavy_imports
from gridarena.models.places import CONFIG_FILE, METRICS_FILE
from gridarena.training.collect.failure_pool import pool_only
from gridarena.training.config import AUTO
from gridarena.training.resources import with_learners
from gridarena.training.runs.folder import RunFolder
from gridarena.training.runs.mirror import Mirror, Stamp
from gridarena.training.runs.progress import Progress
from gridarena.training.runs.resume import check_resumable, read_as_before
from gridarena.training.runs.tracking import tracked
from gridarena.training.task import Task

if TYPE_CHECKING:
    from gridarena.models.network import Weights
    from gridarena.training.distributed.learner_group import LearnerGroup
    from gridarena.training.distributed.runner_group import RunnerGroup
    from gridarena.training.runs.trainer import Trainer


Beginning = tuple["list[Weights]", dict[str, Any]]


def beginning_of(task: Task) -> Beginning:
    """The first weights and the first pool: all that a new run reads from the user's files."""
    from gridarena.training.collect.initial_pool import initial_pool
    from gridarena.training.runs.initial_weights import initial_weights

    return initial_weights(task), initial_pool(task)


@contextlib.contextmanager
def opened(
    task: Task,
    progress: Progress,
    ray: contextlib.AbstractContextManager[None],
    place: Path | None = None,
    begin: Callable[[Task], Beginning] = beginning_of,
) -> Iterator["Trainer"]:
    """`place` stands in for `run_dir`, on a machine that does not have that."""
    config = task.config
    folder = RunFolder(place or Path(str(config.run_dir)).expanduser())
    mirror = Mirror(config.mirror, [CONFIG_FILE, METRICS_FILE], progress.warn) if config.mirror else None
    beginning = functools.cache(lambda: begin(task))
    if not (folder.has_checkpoints or mirror):
        with heavy_imports():
            beginning()  # a new run's model and files are checked before its folder is made

    with folder.locked(), contextlib.ExitStack() as stack:
        checkpoint = folder.newest_checkpoint(progress.warn)
        if mirror is not None:
            stack.callback(mirror.close)
            if files := mirror.fetch(_stamp(checkpoint)):
                write_files(folder.path, files)
                checkpoint = folder.newest_checkpoint(progress.warn)
        if checkpoint is not None:
            task = read_as_before(task, checkpoint["config"])
            check_resumable(checkpoint["config"], task.config)
        progress.say(f"{'Resuming' if checkpoint else 'Training'} {task.source.name} in {folder.path}")
        for line in task.source.describe():
            progress.say(line)
        progress.warn_once(task.warnings)

        with heavy_imports():
            stack.enter_context(ray)
            task, learners, runners = _send_for_workers(task, progress, stack)
            from gridarena.training.distributed.driver import Driver  # RLlib must come after Ray's settings are made
            from gridarena.training.runs.trainer import Trainer

        config = task.config
        progress.say(_placement(task))
        if checkpoint is None:
            weights, pool = beginning()
            collectors = [pool] * (config.cluster.runners or config.cluster.learner_count)
            checkpoint = {"ledger": {"run_id": secrets.token_hex(6)}}
            checkpoint["algorithm"] = {"weights": weights, "collectors": collectors}
        elif checkpoint["config"]["replay"]["fraction"] != config.replay.fraction:
            # The games in progress are divided into retries and others, so with another share they are given up.
            checkpoint["algorithm"]["collectors"] = list(map(pool_only, checkpoint["algorithm"]["collectors"]))
        folder.write_config(config)
        tracker = stack.enter_context(tracked(config, folder.path, checkpoint["ledger"]["run_id"], progress.warn))
        yield Trainer(task, folder, Driver(task, learners, runners), checkpoint, progress, tracker, mirror)


def _send_for_workers(
    task: Task, progress: Progress, stack: contextlib.ExitStack
) -> "tuple[Task, LearnerGroup, RunnerGroup | None]":
    """Their processes start while this one goes on with its imports. A cluster's size decides `auto` only now."""
    from gridarena.cluster.workers import free_cpus
    from gridarena.training.distributed.learner_group import LearnerGroup
    from gridarena.training.distributed.runner_group import RunnerGroup

    if task.config.cluster.learners == AUTO:
        task = task.with_config(with_learners(task, free_cpus()))
    stack.callback((learners := LearnerGroup(task.config)).stop)
    if not task.config.cluster.runners:
        return task, learners, None
    stack.callback((runners := RunnerGroup(task.config, progress.warn)).stop)
    return task, learners, runners


def _placement(task: Task) -> str:
    cluster, reason = task.config.cluster, task.why_games_stay_on_cpu()
    learners = f"{cluster.learner_count} Learner{'s' * (cluster.learner_count > 1)}"
    if not cluster.gpus:
        return f"{learners} on the CPU" + f", fed by {cluster.runners} runners" * bool(cluster.runners)
    return f"{learners} on the GPU. The games are " + (f"on the CPU, since {reason}" if reason else "there too")


def _stamp(checkpoint: dict[str, Any] | None) -> Stamp | None:
    if checkpoint is None:
        return None
    return Stamp(checkpoint["ledger"]["run_id"], checkpoint["algorithm"]["counters"]["updates"])
