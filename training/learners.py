"""Several Learners that share each update, each on a part of the rows, with their gradients averaged."""

import contextlib
import datetime
import hashlib
import socket
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import ray
import torch
import torch.distributed as dist
from ray.exceptions import RayTaskError

from gridarena.cluster import workers
from gridarena.cluster.workers import WorkerLostError
from gridarena.envs.errors import InputError
from gridarena.training.config import Cluster
from gridarena.training.learner import Batches, ColumnarLearner, Lesson
from gridarena.training.tally import Tally

MOST_LOSSES_IN_A_ROW = 3


@contextlib.contextmanager
def _as_a_loss() -> Iterator[None]:
    """When another member has gone, torch raises a plain RuntimeError. Any other comes again, and so ends the run."""
    try:
        yield
    except torch.OutOfMemoryError:
        raise InputError("a Learner's GPU is out of memory; lower algo.minibatch, algo.games or algo.rollout") from None
    except RuntimeError as error:
        raise WorkerLostError(str(error).partition("\n")[0][:300]) from None


class _Member:
    """A Learner in a process of its own. RLlib wraps its modules in torch's DistributedDataParallel."""

    def __init__(self, config: Any, module_spec: Any, cluster: Cluster) -> None:
        torch.set_num_threads(cluster.cpus or 1)
        build: Callable[..., ColumnarLearner] = ColumnarLearner
        self._learner, self._cluster = build(config=config, module_spec=module_spec), cluster

    def listen(self) -> tuple[str, int]:
        """Where the group is to meet. Left to itself, torch would listen on every interface."""
        host = ray.util.get_node_ip_address()
        self._door = socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        return host, self._door.getsockname()[1]

    def join(self, meeting: tuple[str, int], rank: int) -> None:
        size, timeout = self._cluster.learners, datetime.timedelta(seconds=self._cluster.patience_seconds)
        door = None if rank else self._door.detach()
        backend = "nccl" if self._cluster.gpus else "gloo"
        with _as_a_loss():
            store = dist.TCPStore(*meeting, size, is_master=not rank, timeout=timeout, master_listen_fd=door)
            dist.init_process_group(backend, store=store, rank=rank, world_size=size, timeout=timeout)
            self._learner.build()

    def load(self, memory: Any) -> None:
        self._learner.load_memory(memory)

    def learn(self, batches: Batches, lesson: Lesson, is_first: bool) -> tuple[dict[str, float], str, Any]:
        """The losses, a digest of the new weights, and from the first member its whole memory."""
        with _as_a_loss():
            losses = self._learner.learn(batches, lesson)
        content = b"".join(each.detach().cpu().numpy().tobytes() for each in self._learner.parameters())
        return losses, hashlib.sha256(content).hexdigest(), self._learner.memory() if is_first else None


class Learners:
    """The local Learner takes over the group's memory after each update, and stands in while the group is broken."""

    def __init__(
        self, local: ColumnarLearner, config: Any, module_spec: Any, cluster: Cluster, warn: Callable[[str], None]
    ) -> None:
        self._local, self._cluster, self._warn = local, cluster, warn
        config = config.copy(copy_frozen=False).learners(
            num_learners=cluster.learners, num_gpus_per_learner=cluster.gpus
        )
        self._arguments = {"config": config, "module_spec": module_spec, "cluster": cluster}
        self._members: list[Any] = []
        self._placing: list[Any] = []
        self._losses = 0
        self.count = 0
        """Of the remote Learners that are at work."""
        self._spawn()

    def start(self) -> None:
        if self._members:
            cluster = self._cluster
            what = f"{cluster.learners} Learners of {cluster.cpus or 1} CPUs and {cluster.gpus} GPUs each"
            workers.require_placed(self._members, what, cluster.patience_seconds)
            self._attempt(self._form)

    def learn(self, batches: Batches, lesson: Lesson) -> dict[str, float]:
        if self._members and not self.count and workers.are_done(self._placing):
            self._attempt(self._form)
        losses = self._attempt(lambda: self._share(batches, lesson)) if self.count else None
        return self._local.learn(batches, lesson) if losses is None else losses

    def stop(self) -> None:
        for member in self._members:
            ray.kill(member)

    def _spawn(self) -> None:
        cpus, gpus = self._cluster.cpus or 1, self._cluster.gpus
        self._members = [workers.spawn(_Member, cpus, gpus, **self._arguments) for _ in range(self._cluster.learners)]
        self._placing, self.count = [member.__ray_ready__.remote() for member in self._members], 0

    def _form(self) -> None:
        (meeting,) = self._ask([self._members[0].listen.remote()])
        self._ask([member.join.remote(meeting, rank) for rank, member in enumerate(self._members)])
        self._ask([member.load.remote(self._local.memory()) for member in self._members])
        self.count = len(self._members)

    def _share(self, batches: Batches, lesson: Lesson) -> dict[str, float]:
        lesson = lesson._replace(
            algo=lesson.algo.model_copy(update={"minibatch": -(-lesson.algo.minibatch // self.count)})
        )
        calls = [
            member.learn.remote(_shard(batches, rank, self.count), lesson, rank == 0)
            for rank, member in enumerate(self._members)
        ]
        losses, digests, memories = zip(*self._ask(calls), strict=True)
        if len(set(digests)) > 1:
            raise RuntimeError("the Learners' weights have drifted apart")
        self._local.load_memory(memories[0])
        self._losses = 0
        return Tally.of(losses).means()

    def _ask(self, calls: list[Any]) -> list[Any]:
        return workers.answers(calls, self._cluster.patience_seconds)

    def _attempt(self, action: Callable[[], Any]) -> Any:
        """None if a member was lost. The others cannot go on without it, so a whole new group is sent for."""
        try:
            return action()
        except WorkerLostError as error:
            reason = error.cause if isinstance(error, RayTaskError) else error
            self._losses += 1
            if self._losses >= MOST_LOSSES_IN_A_ROW:
                raise InputError(
                    f"cluster.learners: the group has failed {self._losses} times in a row: {reason}"
                ) from None
            self._warn(f"a Learner is lost ({reason}); learning in this process until there is room for them all")
            self.stop()
            self._spawn()
            return None


def _shard(batches: Batches, rank: int, count: int) -> Batches:
    """Every member gets as many rows, so that all take as many steps; a few may be used twice."""
    shards = {}
    for module, columns in batches.items():
        total = len(columns["actions"])
        rows = (np.arange(-(-total // count)) * count + rank) % total
        shards[module] = {name: column[rows] for name, column in columns.items()}
    return shards
