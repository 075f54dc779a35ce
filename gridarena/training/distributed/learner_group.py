"""The Learners of a run. Each update needs all of those that have joined, so a lost one undoes it."""

from collections.abc import Callable, Sequence
from typing import Any

from gridarena.cluster import workers
from gridarena.cluster.group import Group
from gridarena.errors import InputError
from gridarena.training.distributed.brief import Brief


class LearnerLostError(Exception):
    """The others' weights are now unreliable. They have to `form` again, and be given a checkpoint."""


class LearnerGroup:
    """It imports neither torch nor RLlib, so its processes can start while the driver does."""

    def __init__(self, brief: Brief) -> None:
        cluster = self._cluster = brief.config.cluster
        kind, needs = "gridarena.training.distributed.learner:Learner", (cluster.cpus or 1, cluster.gpus)
        size = cluster.learner_count
        self._group = Group(kind, (brief,), size, *needs, cluster.patience_seconds, cluster.has_local_learner)
        self._members: list[int] = []

    def __len__(self) -> int:
        """Of those that are at work."""
        return len(self._members)

    @property
    def can_grow(self) -> bool:
        """Whether a successor has arrived since the group was formed."""
        return len(self._group.ready()) > len(self)

    def form(self) -> None:
        """At first it waits for all, as it does on one machine. After a loss on a cluster, any one will do."""
        cluster = self._cluster
        if not (self._members and cluster.address):
            each = f"{cluster.cpus or 1} CPUs and {cluster.gpus} GPUs each"
            self._group.require_all(f"{cluster.learner_count} Learners of {each}")
        if not (members := self._group.ready(cluster.patience_seconds)):
            raise InputError(
                f"cluster: no Learner has come back within cluster.patience_seconds={cluster.patience_seconds:g}. "
                f"{workers.describe_room()}. The same command resumes the run from its last checkpoint"
            )
        self._members = members
        if len(self) == 1:
            self.ask_first("leave")
        else:
            addresses = self.ask_all("listen")
            self.ask_each("join", lambda rank: (rank, addresses))

    def ask_first(self, method: str, *arguments: Any) -> Any:
        return self._ask(method, [arguments])[0]

    def ask_all(self, method: str, *arguments: Any) -> list[Any]:
        return self._ask(method, [arguments] * len(self))

    def ask_each(self, method: str, arguments: Callable[[int], tuple[Any, ...]]) -> list[Any]:
        """`arguments` gives those of each rank."""
        return self._ask(method, [arguments(rank) for rank in range(len(self))])

    def stop(self) -> None:
        self._group.stop()

    def _ask(self, method: str, arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        calls = self._group.submit(method, dict(zip(self._members, arguments, strict=False)))
        results, failures = self._group.gather(calls)
        if failures:
            raise LearnerLostError(min(failures.values(), key=len))  # a death, and not what the others made of it
        return list(results.values())
