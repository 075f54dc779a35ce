"""What a run takes of its machine: Learners, threads and memory."""

import math

import numpy as np
import psutil

from gridarena.cluster.embedded import is_running
from gridarena.machine import available_cpus
from gridarena.training.config import AUTO, TrainConfig
from gridarena.training.task import Task

MOST_AUTO_LEARNERS = 8  # see "all_reduce" in docs/results.md
LEARNER_BYTES = 2**29  # its libraries and its network
MOST_DEFAULT_THREADS = 4
# An MLP this narrow gains little from a second thread, and is ten times slower whenever that thread waits for a core.
ONE_THREAD_WIDTHS = range(129)


def with_learners(task: Task, cpus: int | None = None) -> TrainConfig:
    """The config with a number in the place of `cluster.learners=auto`, for a cluster's `cpus` or this machine's."""
    config, cluster = task.config, task.config.cluster
    if cluster.learners != AUTO:
        return config
    if cluster.runners or cluster.gpus:  # the cores are for the runners, or do not matter
        count = 0 if cluster.address else 1
    elif cpus is not None:
        count = cpus // (cluster.cpus or 1)
    else:
        room = int(allowed_bytes() // (LEARNER_BYTES + trajectory_bytes(task)))
        count = max(1, min(available_cpus() // (cluster.cpus or 1), room))
        if is_running():
            from gridarena.cluster.workers import room_beside_us

            count = min(count, 1 + room_beside_us() // (cluster.cpus or 1))
    cluster = cluster.model_copy(update={"learners": min(count, MOST_AUTO_LEARNERS)})
    return config.model_copy(update={"cluster": cluster})


def learner_threads(config: TrainConfig) -> int:
    """On a private Ray the Learners share the cores with each other, and with runners that overlap."""
    cluster, model = config.cluster, config.model
    hidden = model.get("hidden", []) if model["_target_"] == "gridarena.models.MLP" else None
    is_narrow = isinstance(hidden, list) and all(width in ONE_THREAD_WIDTHS for width in hidden)
    if cluster.cpus or is_narrow or (cluster.address and cluster.learners):
        return cluster.cpus or 1
    spare = available_cpus() - (cluster.overlap and not cluster.address) * cluster.runners
    return max(1, min(spare // cluster.learner_count, MOST_DEFAULT_THREADS))


def trajectory_bytes(task: Task) -> int:
    """Of one collector."""
    algo, inputs = task.config.algo, task.source.inputs.stacked(task.config.frame_stack)
    rows = algo.games * (algo.rollout + 1) * len(task.source.agents)
    return rows * (math.prod(inputs.shape) * np.dtype(inputs.dtype).itemsize + 4 * inputs.features + 64)


def allowed_bytes() -> float:
    """For any one purpose."""
    return float(psutil.virtual_memory().total / 4)
