"""Estimating the peak of a run's memory, and refusing a run that would not fit."""

import contextlib
import ctypes
import itertools
import math
import os
import resource
import sys
from typing import NamedTuple

import psutil

from gridarena import archive
from gridarena.envs.adapters.single import ONLY
from gridarena.envs.game import Game
from gridarena.envs.source import Source
from gridarena.errors import InputError
from gridarena.imports import heavy_imports
from gridarena.models.places import MEMORY
from gridarena.training.config import PAST_TEAMMATES, Cluster
from gridarena.training.planning import planned
from gridarena.training.resources import mlp_widths, trajectory_bytes
from gridarena.training.strength import COPIED_AFTER, MILESTONES
from gridarena.training.task import Task

FLOAT_BYTES = 4
SAMPLE_BYTES = 128  # a row's targets and advantages, while an update works them out
USABLE_SHARE = 0.85  # of the machine's memory; the rest is for the system
COMMAND_BYTES, WORKER_BYTES = 0.6e9, 0.4e9  # resident, of a process that has loaded its libraries
# The address space that the command goes on to take once it has torch: for RLlib and W&B, and for a Ray's threads.
LATER_BYTES, RAY_BYTES = 0.7e9, 0.7e9
M_ARENA_MAX, MOST_ARENAS = -8, 2  # the first is from malloc.h


class Sizes(NamedTuple):
    weights: int  # the number of them, in all networks
    layers: list[int]  # the number of values that each layer returns for one observation
    snapshot_bytes: int


class Limit(NamedTuple):
    name: str
    allowed: float
    in_use: float | None = None
    """By this process, if the limit is on each process. None if it is on all of them together."""


class Need(NamedTuple):
    size: float
    purpose: str
    keys: list[str]


def within_memory(task: Task, may_lower_learners: bool) -> Task:
    """The task, if it fits under every limit; or else the same with the most Learners that do."""
    with heavy_imports():
        snapshot_bytes = max(_snapshot_bytes(source, task.config.frame_stack) for source in task.sources())
        limits = _limits()
        sizes = Sizes(*_network_size(task), snapshot_bytes)
    while refusal := _refusal(task, sizes, limits):
        cluster = task.config.cluster
        if not may_lower_learners or cluster.learner_count == 1:
            raise InputError(refusal)
        task = planned(task, cluster.learner_count - 1)
    return task


def _refusal(task: Task, sizes: Sizes, limits: list[Limit]) -> str | None:
    for limit in limits:
        needs = [_libraries(task.config.cluster, limit), *_needs(task, sizes, limit)]
        total = sum(need.size for need in needs)
        if total <= limit.allowed:
            continue
        lines = [f"the run would take about {_gb(total)} of memory, and {limit.name} allows {_gb(limit.allowed)}:"]
        for need in sorted(needs, reverse=True):
            if need.size >= total / 10:
                advice = f"; to take less, change {', '.join(need.keys)}" if need.keys else ""
                lines.append(f"  {_gb(need.size)} for {need.purpose}{advice}")
        return "\n".join(lines)
    return None


def _gb(size: float) -> str:
    return f"{size / 1e9:,.1f} GB"


def _libraries(cluster: Cluster, limit: Limit) -> Need:
    workers = cluster.remote_learner_count + cluster.runners
    if limit.in_use is not None:
        size = limit.in_use + LATER_BYTES + (RAY_BYTES if workers or cluster.address else 0)
    else:
        size = COMMAND_BYTES + (0 if cluster.address else workers * WORKER_BYTES)
    return Need(size, "the libraries", _worker_keys(cluster))


def _needs(task: Task, sizes: Sizes, limit: Limit) -> list[Need]:
    """Of all processes, the command's takes the most: it holds the checkpoints, and as a rule the first Learner."""
    config, cluster = task.config, task.config.cluster
    learners = cluster.learner_count if limit.in_use is None and not cluster.address else 1
    runners = min(cluster.runners, 1) if cluster.address else cluster.runners
    parts = max(1, len(config.env_mix))
    collectors = (runners or learners) * parts
    games, views = ["algo.games", *_worker_keys(cluster), *["env_mix"] * (parts > 1)], _view_keys(task)
    model = [f"model.{key}" for key in config.model if key != "_target_"] or ["model"]

    # A runner's trajectory is also in Ray's object store, which has room for several, and in a Learner's batch.
    trajectories = collectors * _rollout_bytes(task, sizes) + 4 * runners * trajectory_bytes(task)

    # The last checkpoint is kept to go back to, and writing one copies it twice.
    saved_copies = 3
    snapshots, snapshot_keys = config.algo.games, [*games, *views]
    if (replay := config.replay).fraction:
        depth = replay.max_distance // replay.snapshot_every + 1
        snapshots += replay.pool_size + round(config.algo.games * (1 - replay.fraction)) * depth
        snapshot_keys += ["replay.pool_size", "replay.max_distance"]
    snapshots *= collectors + saved_copies * cluster.collector_count * parts

    past = config.opponents.past_policies
    pool = past + 1 if past else 0  # one that has retired stays until its games have ended
    pool += (PAST_TEAMMATES + 1) * config.opponents.has_past_teammates
    networks = 5 * learners  # the weights, two moments, and the gradients, both as they are made and as they are summed
    networks += runners + collectors * pool
    networks += 1 + pool + saved_copies * (3 + pool)  # the command's first weights, opponent pool and checkpoint
    if task.judged_on.team_count > 1:  # the past policies by which its strength is rated
        networks += (1 + saved_copies) * (MILESTONES + len(COPIED_AFTER) + 1)
    network_keys = [*model, "opponents.past_policies"] if past else [*model]
    if _observation_values(task) > max(sizes.layers):
        network_keys += views

    passes = 0 if cluster.gpus else learners * _pass_bytes(task, sizes)
    return [
        Need(trajectories, "the trajectories", [*games, "algo.rollout", *views]),
        Need(snapshots * sizes.snapshot_bytes, "the games and their snapshots", snapshot_keys),
        Need(networks * sizes.weights * FLOAT_BYTES, "the network, its optimizer and checkpoints", network_keys),
        Need(passes, "a batch in the network", ["algo.minibatch", "algo.games", *model, *views]),
    ]


def _worker_keys(cluster: Cluster) -> list[str]:
    if cluster.runners:
        return ["cluster.runners"]
    return ["cluster.learners"] if cluster.learner_count > 1 else []


def _view_keys(task: Task) -> list[str]:
    """Those that decide the size of an observation or of a board."""
    keys = [f"env.{key}" for key in ("view", "view_radius", "size", "width", "height") if task.config.env.get(key)]
    return ["frame_stack", *keys] if task.config.frame_stack > 1 else keys


def _observation_values(task: Task) -> int:
    """As a network is given them."""
    inputs = task.source.inputs.stacked(task.config.frame_stack)
    return math.prod(inputs.shape) * (inputs.categories or 1) + inputs.features


def _rollout_bytes(task: Task, sizes: Sizes) -> int:
    """A trajectory, with what the network records in it and what an update derives from it."""
    config = task.config
    recorded: int = task.source.inputs.actions + (config.model.get(MEMORY) or 0)
    if config.algo.critic == "teammates":
        recorded += sizes.layers[-1]
    rows = config.algo.games * (config.algo.rollout + 1) * len(task.source.agents)
    return trajectory_bytes(task) + rows * (recorded * FLOAT_BYTES + SAMPLE_BYTES)


def _pass_bytes(task: Task, sizes: Sizes) -> int:
    """The larger of a turn of all games and a minibatch, which keeps every layer's values for the gradients."""
    algo, values = task.config.algo, _observation_values(task)
    seats = algo.games * len(task.source.agents)
    samples = min(algo.minibatch, seats * algo.rollout * max(1, task.config.cluster.runners))
    playing = seats * (values + 2 * max(sizes.layers))
    learning = samples * (values + 2 * max(sizes.layers) + sum(sizes.layers))
    return max(playing, learning) * FLOAT_BYTES


def _network_size(task: Task) -> tuple[int, list[int]]:
    """A plain MLP is nearly all in its layers' matrices, so the default run need not wait for torch here."""
    config, widths = task.config, mlp_widths(task.config)
    if widths and not config.model.get(MEMORY) and config.algo.critic != "teammates":
        matrices = itertools.pairwise([_observation_values(task), *widths, task.source.inputs.actions])
        return task.networks * sum(rows * columns for rows, columns in matrices), widths
    from gridarena.models.size import size_of

    sizes = [size_of(blueprint) for blueprint in task.description.blueprints]
    return sum(weights for weights, _ in sizes), max((layers for _, layers in sizes), key=sum)


def _snapshot_bytes(source: Source, frames: int) -> int:
    """A user's env has to save one here, so that one that cannot be saved is not first met at the end of training."""
    if not source.has_snapshots:
        return 0
    with contextlib.closing(source.simulator(1)) as simulator:
        simulator.observer(frames)
        if isinstance(source, Game):  # ours have their size before a reset, which would compile them
            return sum(array.nbytes for array in simulator.blank_snapshots(1).arrays.values())
        simulator.reset(ONLY, ONLY)
        return len(archive.pack(simulator.snapshot(ONLY)))


def _limits() -> list[Limit]:
    own = _process_limits()
    from ray._common.utils import get_system_memory  # it knows a container's limit, and every run imports Ray anyway

    return [*own, Limit("this machine", USABLE_SHARE * get_system_memory())]


def _process_limits() -> list[Limit]:
    """Only Linux enforces them. They count address space, of which a CUDA build of torch takes gigabytes more."""
    address_space, data = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    if sys.platform != "linux" or address_space == data == resource.RLIM_INFINITY:
        return []
    _reserve_less()
    import torch  # noqa: F401

    used = psutil.Process().memory_info()
    limits = [Limit("ulimit -v", address_space, used.vms), Limit("ulimit -d", data, used.data)]
    return [limit for limit in limits if limit.allowed != resource.RLIM_INFINITY]


def _reserve_less() -> None:
    """Unused address space counts too. Arrow, which RLlib imports, would reserve 1 GB, and malloc 64 MB a thread."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    os.environ.setdefault("MALLOC_ARENA_MAX", str(MOST_ARENAS))  # for the workers; this process has read it already
    ctypes.CDLL(None).mallopt(M_ARENA_MAX, MOST_ARENAS)
