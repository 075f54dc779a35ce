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
from gridarena.training.config import TrainConfig
from gridarena.training.distributed.launch import Workers
from gridarena.training.hooks import Hooks
from gridarena.training.resume import changes_to_learning, check_resumable, fitted, read_as_before
from gridarena.training.runs.folder import RunFolder
from gridarena.training.runs.mirror import Mirror, Stamp
from gridarena.training.runs.progress import Progress
from gridarena.training.runs.tracking import tracked
from gridarena.training.task import Task

if TYPE_CHECKING:
    from gridarena.training.beginning import Beginning
    from gridarena.training.runs.trainer import Trainer


def begun(task: Task) -> "Beginning":
    from gridarena.training.beginning import beginning_of  # a mistake in the config is reported without torch

    return beginning_of(task)


@contextlib.contextmanager
def opened(
    task: Task,
    hooks: Hooks,
    progress: Progress,
    ray: contextlib.AbstractContextManager[None],
    place: Path | None = None,
    begin: Callable[[Task], "Beginning"] = begun,
) -> Iterator["Trainer"]:
    """`place` stands in for `run_dir`, on a machine that does not have that."""
    config = task.config
    folder = RunFolder(place or Path(str(config.run_dir)).expanduser())
    mirror = mirror_of(config, progress.warn)
    beginning = functools.cache(lambda: begin(task))
    if not (folder.has_checkpoints or mirror):
        with heavy_imports():
            beginning()  # a new run's model and files are checked before its folder is made

    with folder.locked(), contextlib.ExitStack() as stack:
        if mirror is not None:
            stack.callback(mirror.close)
        checkpoint = caught_up(folder, mirror, progress.warn)
        if checkpoint is not None:
            task = read_as_before(task, checkpoint["config"])
            check_resumable(checkpoint["config"], task.config)
            if changes := changes_to_learning(checkpoint["config"], task.config):
                progress.warn(f"the run goes on with other settings: {', '.join(changes)}")
        progress.say(f"{'Resuming' if checkpoint else 'Training'} {task.source.name} in {folder.path}")
        for line in task.source.describe():
            progress.say(line)
        progress.warn_once(task.warnings)

        with heavy_imports():
            stack.enter_context(ray)
            stack.callback((workers := Workers.send_for(task, hooks, progress.warn)).close)
            from gridarena.training.beginning import first_state  # the workers start while these are imported
            from gridarena.training.runs.trainer import Trainer

        task, config = workers.task, workers.task.config
        progress.say(_placement(task))
        if checkpoint is None:
            checkpoint = {"ledger": {"run_id": secrets.token_hex(6)}, "algorithm": first_state(task, beginning())}
        else:
            checkpoint = fitted(checkpoint, config)
        for name in sorted(checkpoint["algorithm"].get("hooks", {}).keys() - hooks.names):
            progress.warn(f"the run has had the hook {name}, and goes on without it")
        folder.write_config(config)
        tracker = stack.enter_context(tracked(config, folder.path, checkpoint["ledger"]["run_id"], progress.warn))
        yield stack.enter_context(contextlib.closing(Trainer(workers, folder, checkpoint, progress, tracker, mirror)))


def _placement(task: Task) -> str:
    cluster, reason = task.config.cluster, task.why_games_stay_on_cpu()
    learners = f"{cluster.learner_count} Learner{'s' * (cluster.learner_count > 1)}"
    if not cluster.gpus:
        return f"{learners} on the CPU" + f", fed by {cluster.runners} runners" * bool(cluster.runners)
    return f"{learners} on the GPU. The games are " + (f"on the CPU, since {reason}" if reason else "there too")


def caught_up(folder: RunFolder, mirror: Mirror | None, warn: Callable[[str], None]) -> dict[str, Any] | None:
    """The newest checkpoint, once the folder has been fetched from a mirror that is ahead of it."""
    checkpoint = folder.newest_checkpoint(warn)
    ours = checkpoint and Stamp(checkpoint["ledger"]["run_id"], checkpoint["algorithm"]["counters"]["updates"])
    if mirror is None or not (files := mirror.fetch(ours or None)):
        return checkpoint
    write_files(folder.path, files)
    return folder.newest_checkpoint(warn)


def mirror_of(config: TrainConfig, warn: Callable[[str], None]) -> Mirror | None:
    return Mirror(config.mirror, [CONFIG_FILE, METRICS_FILE], warn) if config.mirror else None
