"""`gridarena train`: one run, a job of a multirun, or a sweep."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gridarena.multirun import Job, Waiting, current_job, new_stamp
from gridarena.signals import StoppedBySignalError
from gridarena.training.checks import checked_task
from gridarena.training.config import TrainConfig
from gridarena.training.distributed.launch import ray_for
from gridarena.training.hooks import Hooks
from gridarena.training.runs.progress import Progress
from gridarena.training.runs.session import opened


class Outcome(NamedTuple):
    path: Path
    objective: float | None
    """Of a multirun's job, or of a sweep."""


def train(given: Mapping[str, Any]) -> float | Waiting | None:
    job, config = current_job(), TrainConfig.of_command(given)
    if job and job.may_wait and given.get("sweep") is None and config.cluster.is_one_process:
        Hooks.of(config.hooks)
        checked_task(config.alone(here=True))
        return Waiting(_placed(config, job), _side_by_side)
    return run(given, job=job).objective


def run(given: Mapping[str, Any], callbacks: Sequence[Any] = (), job: Job | None = None) -> Outcome:
    asked = TrainConfig.of_command(given)
    config, progress = _placed(asked, job), Progress()
    try:
        if given.get("sweep") is None:
            return _train(config, callbacks, progress, is_job=job is not None)
        from gridarena.training.sweeps.command import sweep

        return Outcome(*sweep(config, given["sweep"], callbacks, progress))
    except StoppedBySignalError:
        addition = "" if asked.run_dir else f" with run_dir={_multirun_folder(job) if job else config.run_dir}"
        progress.say(f"Stopped and saved. To go on, give the same command{addition}")
        raise


def _train(config: TrainConfig, callbacks: Sequence[Any], progress: Progress, is_job: bool) -> Outcome:
    task, hooks = checked_task(config), Hooks.of(config.hooks, callbacks)
    with opened(task, hooks, progress, ray_for(task, hooks)) as trainer:
        trainer.train()
        trainer.conclude()
        return Outcome(trainer.folder.path, trainer.objective() if is_job else None)


def _side_by_side(configs: list[TrainConfig]) -> list[float]:
    from gridarena.training.sweeps.jobs import run_jobs

    progress, whole = Progress(), Path(str(configs[0].run_dir)).parent
    try:
        return run_jobs(configs, progress)
    except StoppedBySignalError:
        progress.say(f"Stopped and saved. To go on, give the same command with run_dir={whole}")
        raise


def _placed(config: TrainConfig, job: Job | None) -> TrainConfig:
    """With a folder. The jobs of a Hydra multirun get one each, within a folder that names their W&B group."""
    if job is None:
        label = "custom" if "_target_" in config.env else config.env.get("name")
        return config.model_copy(update={"run_dir": config.run_dir or f"runs/{label}-{new_stamp()}"})
    return config.as_part(Path(config.run_dir or _multirun_folder(job)), job.number)


def _multirun_folder(job: Job) -> str:
    return f"runs/multirun-{job.stamp}"
