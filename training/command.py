"""`gridarena train`: one run, a job of a multirun, or a sweep."""

import contextlib
import datetime
import functools
import secrets
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gridarena.cluster.embedded import local_ray, unstarted_ray
from gridarena.cluster.joining import joined
from gridarena.errors import InputError, require_format
from gridarena.multirun import job_number
from gridarena.training.checks import checked_task
from gridarena.training.config import TrainConfig
from gridarena.training.resources import trajectory_bytes
from gridarena.training.runs.folder import PROVENANCE, RUN_FORMAT
from gridarena.training.runs.progress import Progress
from gridarena.training.runs.session import opened
from gridarena.training.task import Task


def train(given: Mapping[str, Any]) -> None:
    if "experiment" in given:  # where Hydra puts a file that does not say where it belongs
        raise InputError(
            "experiment: its file should begin with '# @package _global_', with no byte-order mark before it"
        )
    if isinstance(provenance := given.get(PROVENANCE), Mapping):
        require_format(provenance.get("format"), RUN_FORMAT, "this config")
    asked = TrainConfig.parse({key: value for key, value in given.items() if key not in (PROVENANCE, "sweep")})
    config, progress = _placed(asked), Progress()
    if given.get("sweep") is None:
        signal = _train(checked_task(config), progress)
    else:
        from gridarena.training.sweeps.command import sweep

        signal = sweep(config, given["sweep"], progress)
    if signal:
        addition = "" if asked.run_dir else f" with run_dir={_multirun_folder() if job_number() else config.run_dir}"
        progress.say(f"Stopped and saved. To go on, give the same command{addition}")
        sys.exit(128 + signal)


def _train(task: Task, progress: Progress) -> int | None:
    with opened(task, progress, _ray_for(task)) as trainer:
        if signal := trainer.train():
            return signal
        progress.say(f"The policy is in {trainer.folder.policy}")
        trainer.conclude()
    return None


def _ray_for(task: Task) -> contextlib.AbstractContextManager[None]:
    cluster = task.config.cluster
    if cluster.address:
        return joined(cluster, task.config.targets)
    remote = cluster.learner_count - cluster.has_local_learner
    cpus = cluster.runners + remote * (cluster.cpus or 1)
    if not cpus:
        return unstarted_ray()
    is_out_of_sight = bool(cluster.runners) or not cluster.has_local_learner  # or this process prints the same
    return local_ray(cpus, remote * cluster.gpus, 4 * cluster.runners * trajectory_bytes(task), is_out_of_sight)


def _placed(config: TrainConfig) -> TrainConfig:
    """With a folder. The jobs of a Hydra multirun get one each, within a folder that names their W&B group."""
    if not (job := job_number()):
        label = "custom" if "_target_" in config.env else config.env.get("name")
        return config.model_copy(update={"run_dir": config.run_dir or _new_folder(str(label))})
    return config.as_part(Path(config.run_dir or _multirun_folder()), job)


def _new_folder(label: str) -> str:
    return f"runs/{label}-{datetime.datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


@functools.cache
def _multirun_folder() -> str:
    return _new_folder("multirun")
