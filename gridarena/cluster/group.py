"""A numbered group of workers, in which a successor is sent for whenever one is lost."""

import functools
import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, Protocol, TypeVar

import ray

from gridarena.cluster import workers
from gridarena.cluster.workers import WorkerLostError
from gridarena.imports import heavy_imports

GPU_PEER_SECONDS = 10  # for the others to answer once one is lost: NCCL would keep them waiting for it


class Closable(Protocol):
    def close(self) -> None: ...


W = TypeVar("W", bound=Closable)
T = TypeVar("T")
R = TypeVar("R")


class PeerLostError(Exception):
    """A worker is well, but could not go on without another."""


class _Host:
    """A Ray actor around a worker."""

    def __init__(self, make: Callable[[], Any]) -> None:
        with heavy_imports():
            self.worker = make()

    def call(self, work: Callable[[Any, T], R], item: T) -> R:
        return work(self.worker, item)


class WorkerGroup(Generic[W]):
    """Work is a function of a worker. It travels with all that it refers to, so it should not refer to `self`."""

    def __init__(
        self, make: Callable[[], W], size: int, cpus: int, gpus: int, patience: float, has_local: bool = False
    ) -> None:
        """With `has_local`, worker 0 is an object of this process, made when first needed."""
        self.size, self._cpus, self._gpus, self._patience, self._has_local = size, cpus, gpus, patience, has_local
        self.members: list[int] = []
        """Those that are at work."""
        self._make, self._local = make, functools.cache(lambda: _Host(make))
        self._actors: dict[int, Any] = {}
        self._starting: dict[int, Any] = {}
        for number in range(has_local, size):
            self._replace(number)

    def require_all(self, kind: str) -> None:
        if self._has_local:
            self._local()  # while the others are starting
        if self._starting:
            what = f"{self.size} {kind} of {self._cpus} CPUs and {self._gpus} GPUs each"
            workers.require_placed(list(self._starting.values()), what, self._patience)

    def ready(self, wait_seconds: float = 0) -> list[int]:
        """The workers that can be called. It waits that long for one, if there is none."""
        if self._starting:
            calls = list(self._starting.values())
            workers.done_among(calls, 1, wait_seconds if len(calls) == self.size else 0)
            done = workers.done_among(calls, len(calls), 0)
            self._starting = {number: call for number, call in self._starting.items() if call not in done}
        return [number for number in range(self.size) if number not in self._starting]

    def first(self, work: Callable[[W], R]) -> R:
        return self.each(lambda worker, _: work(worker), [None])[0]

    def all(self, work: Callable[[W], R]) -> list[R]:
        return self.each(lambda worker, _: work(worker), self.members)

    def each(self, work: Callable[[W, T], R], items: Sequence[T]) -> list[R]:
        """An item for each member in turn. All have to answer."""
        results, failures = self.gather(self.submit(work, dict(zip(self.members, items, strict=False))))
        if failures:
            raise WorkerLostError(min(failures.values(), key=len))  # a death, and not what the others made of it
        return list(results.values())

    def submit(self, work: Callable[[W, T], R], items: Mapping[int, T]) -> "dict[int, ray.ObjectRef[R]]":
        """An item for some workers, by their numbers. The local one's turn comes in `gather`."""
        calls: dict[int, Any] = {
            number: self._actors[number].call.remote(work, item)
            if number in self._actors
            else functools.partial(self._local().call, work, item)
            for number, item in items.items()
        }
        return calls

    def gather(self, calls: "Mapping[int, ray.ObjectRef[R]]") -> tuple[dict[int, R], dict[int, str]]:
        """The results, and why the others failed. An error of a worker's own is raised as soon as it comes."""
        results, failures, deadline = dict[int, R](), dict[int, str](), math.inf
        waiting: dict[int, Any] = dict(calls)
        while waiting:
            if (number := min(waiting)) in self._actors:
                deadline = min(deadline, time.monotonic() + 2 * self._patience)  # its own watchdog comes first
                done = workers.done_among(list(waiting.values()), 1, deadline - time.monotonic())
                number = next((each for each, call in waiting.items() if call in done), number)
            call = waiting.pop(number)
            try:
                results[number] = workers.answer(call, 0) if number in self._actors else call()
            except PeerLostError as error:
                failures[number] = str(getattr(error, "cause", error))
            except WorkerLostError as error:
                failures[number] = str(error)
                self._replace(number)
                if self._gpus:
                    deadline = min(deadline, time.monotonic() + GPU_PEER_SECONDS)
        return dict(sorted(results.items())), failures

    def close(self) -> None:
        for actor in self._actors.values():
            ray.kill(actor)
        self._actors.clear()
        if self._local.cache_info().currsize:
            self._local().worker.close()
            self._local.cache_clear()

    def _replace(self, number: int) -> None:
        if number in self._actors:
            ray.kill(self._actors[number])
        self._actors[number] = workers.spawn(_Host, self._cpus, self._gpus, self._make)
        self._starting[number] = self._actors[number].__ray_ready__.remote()
