"""Sampling on runners. An iteration takes one rollout from each that is there, and does without the others."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from gridarena.cluster import workers
from gridarena.cluster.group import WorkerGroup
from gridarena.training.collect.failure_replay import without_games

if TYPE_CHECKING:
    import ray

    from gridarena.training.collect.collector import Summary
    from gridarena.training.distributed.runner import Runner

State = dict[str, Any]
R = TypeVar("R")


class NoRunnerError(Exception):
    """All runners are lost, and none has come back yet."""


class Share(NamedTuple):
    """Some of the games of a runner's trajectory."""

    trajectory: Any  # a reference into Ray's object store
    games: slice


class Sampling:
    def __init__(self, runners: "WorkerGroup[Runner]", warn: Callable[[str], None]) -> None:
        self._runners, self._warn, self._stage = runners, warn, 0
        self._saved: list[State] = []  # what each starts from; later only its failure pool, for a successor
        self._rollouts: dict[int, ray.ObjectRef[tuple[Summary, Any]]] = {}

    @property
    def is_busy(self) -> bool:
        """Whether a `request` is waiting for its `collect`."""
        return bool(self._rollouts)

    def start(self, stage: int, iteration: int, states: Sequence[State]) -> None:
        """Begin anew, from a collector's state each."""
        if not self._saved:
            self._runners.require_all("runners")
        self._stage, self._saved, self._runners.members, self._rollouts = stage, list(states), [], {}
        self._welcome(iteration)

    def request(self, iteration: int, play: "Callable[[Runner], tuple[Summary, Any]]") -> None:
        self._welcome(iteration)
        self._rollouts = self._runners.submit(lambda runner, _: play(runner), dict.fromkeys(self._runners.members))

    def collect(self) -> "list[tuple[Summary, Any]]":
        calls, self._rollouts = self._rollouts, {}
        if not (rollouts := self._gather(calls)):
            raise NoRunnerError(workers.describe_room())
        return list(rollouts.values())

    def states(self) -> list[State]:
        everyone = dict.fromkeys(self._runners.members)
        answers = self._gather(self._runners.submit(lambda runner, _: runner.games_state(), everyone))
        states = [answers.get(number, saved) for number, saved in enumerate(self._saved)]
        self._saved = [without_games(state) for state in states]
        return states

    def _welcome(self, iteration: int) -> None:
        new = [number for number in self._runners.ready(wait_seconds=1) if number not in self._runners.members]
        starts = {number: (self._stage, number, iteration, self._saved[number]) for number in new}
        self._runners.members += new
        self._gather(self._runners.submit(lambda runner, start: runner.start_games(*start), starts))
        for number in new:
            self._saved[number] = without_games(self._saved[number])

    def _gather(self, calls: "Mapping[int, ray.ObjectRef[R]]") -> dict[int, R]:
        results, failures = self._runners.gather(calls)
        for number, reason in failures.items():
            self._warn(f"runner {number} is lost, with its games in progress ({reason}); going on without it")
            self._runners.members.remove(number)
            self._rollouts.pop(number, None)
        return results


def share_out(trajectories: Sequence[Any], games: int, learners: int) -> list[list[Share]]:
    """An equal run of all the runners' games for each Learner, who then fetches only the trajectories in it."""
    edges = [rank * len(trajectories) * games // learners for rank in range(learners + 1)]
    return [
        [
            Share(trajectories[index], slice(max(0, first - index * games), end - index * games))
            for index in range(first // games, max(first, end - 1) // games + 1)
        ]
        for first, end in itertools.pairwise(edges)
    ]
