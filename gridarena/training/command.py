"""`gridarena train`: one run, a job of a multirun, or a sweep."""

import contextlib
import json
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gridarena.compose import Composed
from gridarena.envs.registry import is_custom
from gridarena.errors import InputError
from gridarena.keys import flatten
from gridarena.models.places import CHECKPOINTS, DESCRIPTION_FILE, SWEEP_FILE, policy_folder
from gridarena.multirun import Job, Waiting, current_job, new_stamp
from gridarena.signals import StoppedBySignal
from gridarena.training.config import PROVENANCE, TrainConfig
from gridarena.training.runs.opening import opened, started
from gridarena.training.runs.progress import Progress


class Outcome(NamedTuple):
    path: Path
    objective: float | None
    """Of a multirun's job, or of a sweep."""


def train(given: Composed) -> float | Waiting | None:
    job = current_job()
    if job and job.may_wait and given.get("sweep") is None and TrainConfig.of_command(given).cluster.is_one_process:
        with opened(given := _placed(given, job), Progress(), for_trial=True):  # all are checked before any starts
            return Waiting(given, _side_by_side)
    return run(given, job=job).objective


def run(given: Composed, callbacks: Sequence[Any] = (), job: Job | None = None) -> Outcome:
    given, progress = _placed(given, job), Progress()
    folder = Path(str(given["run_dir"])).expanduser()
    with _saying_how_to_go_on(folder, folder.parent if job else None, progress):
        if given.get("sweep") is not None or (folder / SWEEP_FILE).exists():
            from gridarena.training.sweeps.command import sweep

            return Outcome(*sweep(given, callbacks, progress))
        with opened(given, progress) as run, started(*run, callbacks, progress) as trainer:
            trainer.train()
            trainer.conclude()
            return Outcome(folder, trainer.objective() if job else None)


def _side_by_side(jobs: list[Composed]) -> None:
    from gridarena.training.sweeps.command import multirun

    first, progress = Path(jobs[0]["run_dir"]), Progress()
    with _saying_how_to_go_on(first, first.parent, progress):
        multirun(jobs, progress)


@contextlib.contextmanager
def _saying_how_to_go_on(folder: Path, multirun: Path | None, progress: Progress) -> Iterator[None]:
    try:
        yield
    except StoppedBySignal:
        if (folder / CHECKPOINTS).exists() or (folder / SWEEP_FILE).exists():
            how = ", give the same command with" if multirun else ": gridarena train"
            progress.say(f"Stopped and saved. To go on{how} run_dir={shlex.quote(str(multirun or folder))}")
        raise


def _placed(given: Composed, job: Job | None) -> Composed:
    """With a folder. The jobs of a Hydra multirun get one each, within a folder that names their W&B group."""
    if flatten(given).get("env._layout_") == "whole" and PROVENANCE not in given:
        raise InputError("env._layout_: got 'whole', but it should be channels_last or channels_first")
    given = _with_inherited_view(given)
    if job:
        config = TrainConfig.of_command(given)
        return given.with_values(config.part(Path(config.run_dir or job.new_folder), job.number))
    if given.get("run_dir"):
        return given
    env = TrainConfig.of_command(given).env
    return given.with_values({"run_dir": f"runs/{'custom' if '_target_' in env else env.get('name')}-{new_stamp()}"})


def _with_inherited_view(given: Composed) -> Composed:
    """A network that is taken over sees as it did, unless the user or a recipe says otherwise."""
    if not isinstance(parent := given.get("init_from"), str) or not isinstance(env := given.get("env"), dict):
        return given
    try:
        stored = json.loads((policy_folder(parent) / DESCRIPTION_FILE).read_bytes())
        if any(stored["env"].get(key) != env.get(key) for key in ("name", "_target_")):
            return given
        unsaid = {"_identity_": 0} if is_custom(env) else {}
        view = flatten({"env": unsaid | stored["view"]})
    except (InputError, ValueError, LookupError):  # a resume needs no parent, and a new run says what is wrong with it
        return given
    said = given.typed | given.of_the_recipe
    return given.with_values({key: value for key, value in view.items() if key not in said})
