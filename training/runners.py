"""The runners of a run: one in this process, or several on a cluster that may lose any of them."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import ray

from gridarena.cluster import workers
from gridarena.cluster.workers import WorkerLostError
from gridarena.training.config import Cluster
from gridarena.training.runner import ColumnarRunner, Orders, Outset
from gridarena.training.sampler import Sample, salvage

State = dict[str, Any]


class NoRunnerError(Exception):
    """All runners are lost, and none has come back yet. The request still stands."""


class Runners(Protocol):
    @property
    def is_busy(self) -> bool:
        """Whether a `request` is waiting for its `collect`."""

    def start(self, outset: Outset, states: Sequence[State] = ()) -> None:
        """Begin anew, from the states that `states` gave, as far as they go."""

    def request(self, orders: Orders) -> None: ...

    def collect(self) -> list[Sample]: ...

    def states(self) -> list[State]: ...

    def stop(self) -> None: ...


class LocalRunner:
    def __init__(self, runner: ColumnarRunner) -> None:
        self._runner = runner
        self._orders: Orders | None = None

    @property
    def is_busy(self) -> bool:
        return self._orders is not None

    def start(self, outset: Outset, states: Sequence[State] = ()) -> None:
        self._runner.start(outset, states[0] if states else {})

    def request(self, orders: Orders) -> None:
        self._orders = orders

    def collect(self) -> list[Sample]:
        orders, self._orders = self._orders, None
        return [self._runner.sample(orders=orders)]

    def states(self) -> list[State]:
        return [self._runner.sampler.state()]

    def stop(self) -> None:
        self._runner.stop()


@dataclasses.dataclass
class _Post:
    """A place for a runner, which outlasts the runners that hold it."""

    index: int
    actor: Any
    legacy: State = dataclasses.field(default_factory=dict)
    """What a successor starts from: the failure pool, as it was last saved."""
    starting: Any = None  # the call to `start`, until it has been seen to end
    sampling: Any = None


class RemoteRunners:
    """An iteration takes one rollout from each runner that is there. A lost one is replaced when there is room."""

    def __init__(self, config: Any, cluster: Cluster, warn: Callable[[str], None]) -> None:
        self._config, self._patience, self._warn = config, cluster.patience_seconds, warn
        self._posts = [_Post(index, self._spawn(index)) for index in range(cluster.runners)]
        self._outset, self._has_started = Outset(0, 0), False
        self._orders: Any = None

    @property
    def is_busy(self) -> bool:
        return self._orders is not None

    def start(self, outset: Outset, states: Sequence[State] = ()) -> None:
        is_first, self._has_started = not self._has_started, True
        if is_first:
            actors = [post.actor for post in self._posts]
            workers.require_placed(actors, f"{len(actors)} runners of 1 CPU each", self._patience)
        self._outset = outset
        for post in self._posts:
            state = states[post.index] if post.index < len(states) else {}
            post.legacy, post.starting = salvage(state), post.actor.start.remote(outset, state)
        if is_first:
            workers.are_done([post.starting for post in self._posts], self._patience)

    def request(self, orders: Orders) -> None:
        self._orders = ray.put(orders)
        self._outset = self._outset._replace(iteration=self._outset.iteration + 1)
        self._send()

    def collect(self) -> list[Sample]:
        if all(post.sampling is None for post in self._posts):
            ray.wait([post.starting for post in self._posts if post.starting is not None], timeout=1)
            self._send()
        if not (samples := self._receive()):
            raise NoRunnerError(workers.describe_room())
        self._orders = None
        return samples

    def states(self) -> list[State]:
        self._welcome()
        calls = {
            post.index: post.actor.apply.remote(lambda runner: runner.sampler.state())
            for post in self._posts
            if post.starting is None
        }
        states = []
        for post in self._posts:
            answer = self._answer(post, calls[post.index]) if post.index in calls else []
            states.append(answer[0] if answer else post.legacy)
            post.legacy = salvage(states[-1])
        return states

    def stop(self) -> None:
        for post in self._posts:
            ray.kill(post.actor)

    def _welcome(self) -> None:
        for post in self._posts:
            if post.starting is not None and workers.are_done([post.starting]) and self._answer(post, post.starting):
                post.starting = None

    def _send(self) -> None:
        self._welcome()
        for post in self._posts:
            if post.starting is None:
                post.sampling = post.actor.sample.remote(orders=self._orders)

    def _receive(self) -> list[Sample]:
        samples = []
        for post in self._posts:
            call, post.sampling = post.sampling, None
            if call is not None:
                samples += self._answer(post, call)
        return samples

    def _answer(self, post: _Post, call: Any) -> list[Any]:
        """The result in a list; or an empty list, if the runner is lost and a successor has been sent for."""
        try:
            return workers.answers([call], self._patience)
        except WorkerLostError as error:
            self._warn(f"runner {post.index} is lost, with its games in progress ({error}); going on without it")
            ray.kill(post.actor)
            post.actor, post.sampling = self._spawn(post.index), None
            post.starting = post.actor.start.remote(self._outset, post.legacy)
            return []

    def _spawn(self, index: int) -> Any:
        return workers.spawn(ColumnarRunner, cpus=1, config=self._config, worker_index=index)
