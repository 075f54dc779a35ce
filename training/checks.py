"""What a config asks for, against what its game and this machine have. Only the GPU check needs torch."""

import contextlib
import math
from typing import TYPE_CHECKING

import numpy as np
import psutil

from gridarena import archive
from gridarena.envs.errors import InputError
from gridarena.envs.game import Game
from gridarena.envs.single import ONLY
from gridarena.machine import available_cpus

if TYPE_CHECKING:
    from gridarena.training.plan import Plan


def check(plan: "Plan") -> None:
    _check_against_game(plan)
    _check_processors(plan)
    _check_observations_fit(plan)
    _check_snapshots(plan)


def _check_processors(plan: "Plan") -> None:
    """Those of a cluster are checked when its workers are placed."""
    cluster = plan.config.cluster
    if cluster.gpus > 1:
        raise InputError(
            f"cluster.gpus: got {cluster.gpus}, but a Learner takes 0 or 1; for more, add cluster.learners"
        )
    if cluster.address and cluster.learners:
        return
    for key in ("cpus",) if cluster.address else ("cpus", "runners", "learners"):
        if (count := getattr(cluster, key) or 0) > available_cpus():
            raise InputError(f"cluster.{key}: got {count}, but this machine allows 1 to {available_cpus()}")
    if needed := cluster.gpus * max(1, cluster.learners):
        import torch

        if needed > torch.cuda.device_count():
            raise InputError(
                f"cluster.gpus: this needs {needed}, and torch finds {torch.cuda.device_count()} on this machine"
            )


def _check_against_game(plan: "Plan") -> None:
    config, source = plan.config, plan.source
    if config.runner == "batched" and not isinstance(source, Game):
        raise InputError(f"runner: {source.name} is a PettingZoo env, so only runner=pettingzoo is allowed")
    for key, names in (
        ("opponents.scripted", config.opponents.scripted),
        ("evaluation.opponents", plan.yardsticks),
    ):
        if unknown := [name for name in names if name not in source.player_names]:
            raise InputError(f"{key}: {source.name} has no {unknown[0]!r}; allowed: {', '.join(source.player_names)}")
    if config.opponents.scripted and source.team_count == 1:
        raise InputError(f"opponents: {source.name} has one team here, so only opponents=self_play is allowed")
    if config.safety.method == "lagrangian" and not source.has_costs:
        raise InputError(f"safety=lagrangian needs a game with costs, such as Pacman, and {source.name} has none")
    if config.replay.fraction and not source.has_snapshots:
        raise InputError(
            f"replay.fraction: {source.name} has no snapshot() and restore() methods, so only 0 is allowed"
        )
    if config.evaluation.games or config.evaluation.every_seconds is not None:
        plan.judged_on.require_an_end()


def rollout_bytes(plan: "Plan") -> int:
    """At most, from all runners together."""
    algo, inputs = plan.config.algo, plan.source.inputs.stacked(plan.config.frame_stack)
    rows = algo.games * algo.rollout * len(plan.source.agents) * max(1, plan.config.cluster.runners)
    return rows * (math.prod(inputs.shape) * np.dtype(inputs.dtype).itemsize + 4 * inputs.features + 64)


def _check_observations_fit(plan: "Plan") -> None:
    advice = "lower them, or choose a smaller env.view"
    _require_memory(rollout_bytes(plan), "algo.games x algo.rollout: the observations", advice)


def _check_snapshots(plan: "Plan") -> None:
    """Try one, so that a third party's that cannot be saved is not first met at the end of training."""
    replay = plan.config.replay
    if not plan.source.has_snapshots or (isinstance(plan.source, Game) and not replay.fraction):
        return
    frames = plan.config.frame_stack
    with contextlib.closing(plan.source.batch(1, frames)) as batch:
        batch.observer(frames)
        if not isinstance(plan.source, Game):  # ours have their size before a reset, which would compile them
            batch.reset(ONLY, ONLY)
        size = len(archive.pack(batch.snapshot(ONLY)))
    kept = replay.pool_size + plan.config.algo.games * (replay.max_distance // replay.snapshot_every + 1)
    if replay.fraction:
        _require_memory(kept * size, "replay.pool_size and replay.max_distance: the snapshots", "lower them")


def _require_memory(needed: int, what: str, advice: str) -> None:
    if needed > (allowed := psutil.virtual_memory().total / 4):
        raise InputError(
            f"{what} would take {needed / 1e9:,.1f} GB, and this machine allows {allowed / 1e9:,.1f}; {advice}"
        )
