"""The Ray that a run needs, and its workers. Nothing here imports torch or RLlib, so workers can start meanwhile."""

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from gridarena.cluster.embedded import local_ray
from gridarena.cluster.joining import joined
from gridarena.evaluation.players.roster import targets_of
from gridarena.training.config import AUTO, Cluster
from gridarena.training.hooks import Hooks
from gridarena.training.planning import placed
from gridarena.training.resources import trajectory_bytes
from gridarena.training.task import Task

if TYPE_CHECKING:
    from gridarena.cluster.group import WorkerGroup
    from gridarena.training.distributed.learner import Learner
    from gridarena.training.distributed.runner import Runner


def bundles(cluster: Cluster) -> list[dict[str, int]]:
    """What each worker outside this process takes."""
    return bundles_with(cluster.remote_learner_count, cluster)


def bundles_with(remote_learners: int, cluster: Cluster) -> list[dict[str, int]]:
    learner = {"CPU": cluster.cpus or 1, "GPU": cluster.gpus}
    return [learner] * remote_learners + [{"CPU": 1, "GPU": 0}] * cluster.runners


def code_of(task: Task, hooks: Hooks) -> list[str]:
    """The dotted paths that the workers will import."""
    return [*task.config.targets, *hooks.modules, *targets_of(list(task.players.values()))]


def ray_for(task: Task, hooks: Hooks) -> contextlib.AbstractContextManager[None]:
    cluster = task.config.cluster
    if cluster.address:
        return joined(cluster, code_of(task, hooks))
    if not (needs := bundles(cluster)):
        return contextlib.nullcontext()
    cpus, gpus = (sum(bundle[kind] for bundle in needs) for kind in ("CPU", "GPU"))
    is_out_of_sight = bool(cluster.runners) or not cluster.has_local_learner  # or this process prints the same
    return local_ray(cpus, gpus, 4 * cluster.runners * trajectory_bytes(task), is_out_of_sight)


class Workers(NamedTuple):
    task: Task
    """With the number of Learners, which on a cluster is decided only now."""
    hooks: Hooks
    warn: Callable[[str], None]
    learners: "WorkerGroup[Learner]"
    runners: "WorkerGroup[Runner]"

    @classmethod
    def send_for(cls, task: Task, hooks: Hooks, warn: Callable[[str], None]) -> "Workers":
        from gridarena.cluster.group import WorkerGroup
        from gridarena.cluster.workers import free_cpus

        if task.config.cluster.learners == AUTO:
            task = placed(task, free_cpus())
        config, cluster, copies = task.config, task.config.cluster, hooks.for_rollouts()
        players = {name: task.players[name] for name in config.partners}  # whose files another node may not have

        def learner() -> "Learner":
            from gridarena.training.distributed.learner import Learner

            return Learner(config, copies, players)

        def runner() -> "Runner":
            from gridarena.training.distributed.runner import Runner

            return Runner(config, copies, players)

        size, patience = cluster.learner_count, cluster.patience_seconds
        learners = WorkerGroup(learner, size, cluster.cpus or 1, cluster.gpus, patience, cluster.has_local_learner)
        return cls(task, hooks, warn, learners, WorkerGroup(runner, cluster.runners, 1, 0, patience))

    def close(self) -> None:
        self.learners.close()
        self.runners.close()
