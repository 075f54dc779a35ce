"""What a run takes of its machine: Learners, threads and room for trajectories."""

import math

import numpy as np

from gridarena.cluster.embedded import is_running
from gridarena.machine import available_cpus
from gridarena.training.config import MLP, TrainConfig
from gridarena.training.task import Task

MOST_AUTO_LEARNERS = 8  # see "all_reduce" in docs/results.md
LEAST_STEPS_A_LEARNER = 250_000  # for fewer, its start takes longer than it saves
LEAST_STEPS_A_RUNNER = 25_000  # the same for one of RLlib's
MOST_DEFAULT_THREADS = 4
# An MLP this narrow gains little from a second thread, and is ten times slower whenever that thread waits for a core.
NARROW = 128


def learners_for(config: TrainConfig, cpus: int | None = None) -> int:
    """A number in the place of `cluster.learners=auto`, for a cluster's `cpus` or this machine's."""
    cluster = config.cluster
    if isinstance(cluster.learners, int):
        return cluster.learners
    if cluster.runners or cluster.gpus:  # the cores are for the runners, or do not matter
        return 0 if cluster.address else 1
    if cpus is not None:
        return min(cpus // (cluster.cpus or 1), MOST_AUTO_LEARNERS)
    count = max(1, available_cpus() // (cluster.cpus or 1))
    if is_running():
        from gridarena.cluster.workers import room_beside_us

        count = min(count, 1 + room_beside_us() // (cluster.cpus or 1))
    if config.stop.steps:
        least = LEAST_STEPS_A_RUNNER if config.algo.is_rllibs else LEAST_STEPS_A_LEARNER
        count = min(count, max(1, config.stop.steps // least))
    return min(count, MOST_AUTO_LEARNERS)


def learner_threads(config: TrainConfig) -> int:
    """On a private Ray the Learners share the cores with each other, and with runners that overlap."""
    cluster, widths = config.cluster, mlp_widths(config)
    is_narrow = widths is not None and max(widths) <= NARROW
    if cluster.cpus or is_narrow or (cluster.address and cluster.learners):
        return cluster.cpus or 1
    spare = available_cpus()
    if cluster.overlap and not cluster.address:
        spare -= cluster.runners
    return max(1, min(spare // cluster.learner_count, MOST_DEFAULT_THREADS))


def mlp_widths(config: TrainConfig) -> list[int] | None:
    """Of the built-in MLP, found without torch. None for another model, and for widths that it will refuse."""
    hidden = config.model.get("hidden", [NARROW, NARROW])
    if config.model["_target_"] != MLP or not (hidden and isinstance(hidden, list)):
        return None
    return hidden if all(isinstance(width, int) and width > 0 for width in hidden) else None


def trajectory_bytes(task: Task) -> int:
    """Of one collector."""
    algo, inputs = task.config.algo, task.source.inputs.stacked(task.config.frame_stack)
    rows = algo.games * (algo.rollout + 1) * len(task.source.agents)
    return rows * (math.prod(inputs.shape) * np.dtype(inputs.dtype).itemsize + 4 * inputs.features + 64)
