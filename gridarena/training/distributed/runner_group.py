"""The runners of a run. An iteration takes one rollout from each that is there, and does without the others."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gridarena.cluster import workers
from gridarena.cluster.group import Group
from gridarena.training.collect.failure_pool import without_games
from gridarena.training.distributed.brief import Brief

State = dict[str, Any]


class NoRunnerError(Exception):
    """All runners are lost, and none has come back yet."""


class RunnerGroup:
    def __init__(self, brief: Brief, warn: Callable[[str], None]) -> None:
        kind, cluster = "gridarena.training.distributed.runner:Runner", brief.config.cluster
        self._group = Group(kind, (brief,), cluster.runners, 1, 0, cluster.patience_seconds, has_local=False)
        self._warn, self._stage, self._has_started = warn, 0, False
        self._saved: list[State] = []  # what each starts from; later only its failure pool, for a successor
        self._playing: set[int] = set()
        self._rollouts: dict[int, Any] = {}

    @property
    def is_busy(self) -> bool:
        """Whether a `request` is waiting for its `collect`."""
        return bool(self._rollouts)

    def start(self, stage: int, iteration: int, states: Sequence[State] = ()) -> None:
        """Begin anew, from the states of collectors, as far as they go."""
        if not self._has_started:
            self._group.require_all(f"{self._group.size} runners of 1 CPU each")
        self._stage, self._has_started, self._playing, self._rollouts = stage, True, set(), {}
        self._saved = [*states, *[{}] * self._group.size][: self._group.size]
        self._welcome(iteration)

    def request(self, iteration: int, *arguments: Any) -> None:
        """Have each runner `play` with these arguments."""
        self._welcome(iteration)
        self._rollouts = self._group.submit("play", dict.fromkeys(sorted(self._playing), arguments))

    def collect(self) -> list[Any]:
        calls, self._rollouts = self._rollouts, {}
        if not (rollouts := self._gather(calls)):
            raise NoRunnerError(workers.describe_room())
        return list(rollouts.values())

    def states(self) -> list[State]:
        answers = self._gather(self._group.submit("games_state", dict.fromkeys(self._playing, ())))
        states = [answers.get(number, saved) for number, saved in enumerate(self._saved)]
        self._saved = [without_games(state) for state in states]
        return states

    def stop(self) -> None:
        self._group.stop()

    def _welcome(self, iteration: int) -> None:
        new = [number for number in self._group.ready(wait_seconds=1) if number not in self._playing]
        starts = {number: (self._stage, number, iteration, self._saved[number]) for number in new}
        self._playing |= self._gather(self._group.submit("start_games", starts)).keys()
        for number in new:
            self._saved[number] = without_games(self._saved[number])

    def _gather(self, calls: Mapping[int, Any]) -> dict[int, Any]:
        results, failures = self._group.gather(calls)
        for number, reason in failures.items():
            self._warn(f"runner {number} is lost, with its games in progress ({reason}); going on without it")
            self._playing.discard(number)
            self._rollouts.pop(number, None)
        return results
