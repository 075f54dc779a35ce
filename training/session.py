"""Opening a run for training, new or resumed: everything that can be refused is, before Ray starts."""

import concurrent.futures
import contextlib
import functools
import importlib
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gridarena.files import write_files
from gridarena.imports import heavy_imports
from gridarena.models.places import CONFIG_FILE, METRICS_FILE
from gridarena.training.first_pool import first_pool
from gridarena.training.mirror import Mirror, Stamp
from gridarena.training.plan import Plan
from gridarena.training.progress import Progress
from gridarena.training.resume import check_resumable
from gridarena.training.run_folder import RunFolder
from gridarena.training.tracking import quiet_wandb, tracked

if TYPE_CHECKING:
    from gridarena.models.network import Weights
    from gridarena.training.trainer import Trainer


Beginning = tuple["list[Weights]", dict[str, Any]]


def beginning_of(plan: Plan) -> Beginning:
    """The first weights and the first pool: all that a new run reads from the user's files."""
    return plan.first_weights(), first_pool(plan)


@contextlib.contextmanager
def opened(
    plan: Plan,
    progress: Progress,
    ray: contextlib.AbstractContextManager[None],
    place: Path | None = None,
    begin: Callable[[Plan], Beginning] = beginning_of,
) -> Iterator["Trainer"]:
    """`place` stands in for `run_dir`, on a machine that does not have that."""
    config = plan.config
    folder = RunFolder(place or Path(str(config.run_dir)).expanduser())
    mirror = Mirror(config.mirror, [CONFIG_FILE, METRICS_FILE], progress.warn) if config.mirror else None
    beginning = functools.cache(lambda: begin(plan))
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
            check_resumable(checkpoint["config"], config)
        progress.say(f"{'Resuming' if checkpoint else 'Training'} {plan.source.name} in {folder.path}")

        with heavy_imports():
            with concurrent.futures.ThreadPoolExecutor(1) as idle_core:  # starting Ray is mostly waiting
                idle_core.submit(_preload, plan)
                stack.enter_context(ray)
            from gridarena.training.algorithm import ColumnarPPO  # RLlib must come after Ray's settings are made
            from gridarena.training.trainer import Ledger, Trainer

        algorithm = ColumnarPPO(plan, progress.warn)
        stack.callback(algorithm.stop)
        if checkpoint is None:
            algorithm.begin(*beginning())
            ledger = Ledger(run_id=secrets.token_hex(6))
        else:
            algorithm.resume(_algorithm_state(checkpoint, plan))
            ledger = Ledger(**checkpoint["ledger"])
        folder.write_config(config)
        folder.rewind_metrics(algorithm.updates)
        tracker = stack.enter_context(tracked(config, folder.path, ledger.run_id, progress.warn))
        yield Trainer(plan, folder, algorithm, ledger, progress, tracker, mirror)


def _preload(plan: Plan) -> None:
    """Slow imports that are needed soon, and that Ray's start does not touch."""
    importlib.import_module("torch._dynamo")  # torch's optimizers import it
    if plan.config.wandb.mode != "disabled":
        quiet_wandb()


def _stamp(checkpoint: dict[str, Any] | None) -> Stamp | None:
    return Stamp(checkpoint["ledger"]["run_id"], checkpoint["algorithm"]["updates"]) if checkpoint else None


def _algorithm_state(checkpoint: dict[str, Any], plan: Plan) -> dict[str, Any]:
    """The games in progress are divided into replays and others, so with another share they are given up."""
    from gridarena.training.sampler import salvage

    state: dict[str, Any] = checkpoint["algorithm"]
    if checkpoint["config"]["replay"]["fraction"] == plan.config.replay.fraction:
        return state
    return state | {"runners": [{"sampler": salvage(runner["sampler"])} for runner in state["runners"]]}
