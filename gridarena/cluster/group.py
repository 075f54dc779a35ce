"""A numbered group of workers, in which a successor is sent for whenever one is lost."""

import functools
import pkgutil
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import ray

from gridarena.cluster import workers
from gridarena.cluster.workers import WorkerLostError
from gridarena.imports import heavy_imports


class PeerLostError(Exception):
    """A worker is well, but could not go on without another."""


class Answers(NamedTuple):
    results: dict[int, Any]
    """By the workers' numbers."""
    failures: dict[int, str]


class _Host:
    """A Ray actor around any class. It is given by name, so that the process that sends for it need not import it."""

    def __init__(self, kind: str, *arguments: Any) -> None:
        with heavy_imports():
            self._worker = pkgutil.resolve_name(kind)(*arguments)

    def call(self, method: str, *arguments: Any) -> Any:
        return getattr(self._worker, method)(*arguments)


class Group:
    def __init__(
        self, kind: str, arguments: tuple[Any, ...], size: int, cpus: int, gpus: int, patience: float, has_local: bool
    ) -> None:
        """`kind` is "module:Class". With `has_local`, worker 0 is an object of this process, made when first needed."""
        self.size, self._patience, self._has_local = size, patience, has_local
        self._spawn = functools.partial(workers.spawn, _Host, cpus, gpus, kind, *arguments)
        self._local = functools.cache(lambda: _Host(kind, *arguments))
        self._actors: dict[int, Any] = {}
        self._starting: dict[int, Any] = {}
        for number in range(has_local, size):
            self._replace(number)

    def require_all(self, what: str) -> None:
        if self._has_local:
            self._local()  # while the others are starting
        if self._starting:
            workers.require_placed(list(self._starting.values()), what, self._patience)

    def ready(self, wait_seconds: float = 0) -> list[int]:
        """The workers that can be called. It waits that long for one, if there is none."""
        if self._starting:
            timeout = wait_seconds if len(self._starting) == self.size else 0
            ray.wait(list(self._starting.values()), timeout=timeout)
            self._starting = {number: call for number, call in self._starting.items() if not workers.are_done([call])}
        return [number for number in range(self.size) if number not in self._starting]

    def submit(self, method: str, arguments: Mapping[int, tuple[Any, ...]]) -> dict[int, Any]:
        """Call a method of some workers, each with its own arguments. The local one's turn comes in `gather`."""
        return {
            number: self._actors[number].call.remote(method, *each)
            if number in self._actors
            else functools.partial(self._call_local, method, *each)
            for number, each in arguments.items()
        }

    def gather(self, calls: Mapping[int, Any]) -> Answers:
        """An error of a worker's own is raised. Those that have died, or stay silent for too long, are replaced."""
        answers, deadline = Answers({}, {}), None
        for number, call in calls.items():
            try:
                if number in self._actors:
                    deadline = deadline or time.monotonic() + self._patience
                    answers.results[number] = workers.answer(call, deadline - time.monotonic())
                else:
                    answers.results[number] = call()
            except PeerLostError as error:
                answers.failures[number] = str(getattr(error, "cause", error))
            except WorkerLostError as error:
                answers.failures[number] = str(error)
                self._replace(number)
        return answers

    def stop(self) -> None:
        for actor in self._actors.values():
            ray.kill(actor)
        self._actors.clear()
        if self._local.cache_info().currsize:
            self._call_local("close")
            self._local.cache_clear()

    def _call_local(self, method: str, *arguments: Any) -> Any:
        call: Callable[..., Any] = self._local().call
        return call(method, *arguments)

    def _replace(self, number: int) -> None:
        if number in self._actors:
            ray.kill(self._actors[number])
        self._actors[number] = self._spawn()
        self._starting[number] = self._actors[number].__ray_ready__.remote()
