"""Failure replay: some of a runner's games start shortly before the learner's own failures."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gridarena.envs.batch import Batch
from gridarena.envs.jit import Array
from gridarena.training.config import ReplaySettings
from gridarena.training.failure_pool import FailurePool, Shelf
from gridarena.training.tally import Tally


class FailureReplay:
    """The first games of the batch are reserved for replays. The others supply the failures."""

    def __init__(self, config: ReplaySettings, batch: Batch, generator: np.random.Generator) -> None:
        self._config, self._batch, self._generator = config, batch, generator
        size = len(batch.over)
        self._reserved = min(size - 1, max(1, round(config.fraction * size))) if config.fraction else 0
        self.is_on = self._reserved > 0
        self.pool = FailurePool(config)
        self.replaying = np.zeros(size, np.bool_)
        self._ticket = np.zeros((size, 2), np.int64)
        self._seat = np.zeros(size, np.int64)
        self._lost = np.zeros(size, np.bool_)
        self._clock = 0  # turns of the batch
        self._began = np.zeros(size, np.int64)  # the clock when each game began
        # A ring of recent snapshots of the ordinary games, all taken at the same ticks of the clock.
        self._ordinary = np.arange(self._reserved, size)
        self._depth = config.max_distance // config.snapshot_every + 1
        self._recent = Shelf(self._depth * len(self._ordinary))
        self._failures: list[tuple[Array, Array]] = []

    def start(self, games: Array, seeds: Array) -> tuple[Array, Array]:
        """Restart those of these ended games that are to be replays. Returns them, and the failed seats."""
        self._began[games], self.replaying[games] = self._clock, False
        chosen = games < self._reserved
        if not chosen.any() or not len(self.pool):
            return games[:0], games[:0]
        games = games[chosen]
        self._ticket[games], rows, self._seat[games] = self.pool.draw(len(games), self._generator)
        self._batch.restore(games, rows, seeds[chosen])
        self.replaying[games], self._lost[games] = True, False
        return games, self._seat[games]

    def before_step(self) -> None:
        if self.is_on and self._clock % self._config.snapshot_every == 0:
            self._bank_failures()  # before their snapshots are overwritten
            first = self._place(self._clock // self._config.snapshot_every, self._reserved)
            rows = {**self._batch.snapshot(self._ordinary), "may_replay": self._batch.may_replay(self._ordinary)}
            self._recent.put(slice(first, first + len(self._ordinary)), rows)

    def after_step(self, failed: Array) -> Array:
        """Note the learner's failures, (games, seats). Returns the games whose replay has served its purpose."""
        if not self.is_on:
            return self.replaying
        self._clock += 1
        games, seats = np.nonzero(failed[self._reserved :])
        if len(games):
            self._note_failures(games + self._reserved, seats)
        age = self._clock - self._began
        self._lost |= failed[np.arange(len(failed)), self._seat] & (age <= self._config.max_steps)
        spent: Array = self.replaying & (self._lost | (age >= self._config.max_steps))
        return spent

    def finish(self, games: Array, tally: Tally) -> None:
        if len(games := games[self.replaying[games]]):
            self.pool.report(self._ticket[games], ~self._lost[games])
            tally.add("replay/survival_rate", ~self._lost[games])

    def _note_failures(self, games: Array, seats: Array) -> None:
        """Choose a snapshot within the distances; in a game younger than that, its first."""
        config, every = self._config, self._config.snapshot_every
        earliest = -(-np.maximum(self._began[games], self._clock - config.max_distance) // every)
        latest = np.maximum(earliest, (self._clock - config.min_distance) // every)
        ticks = self._generator.integers(earliest, latest, endpoint=True)
        taken = ticks * every < self._clock
        if taken.any():
            self._failures.append((self._place(ticks, games)[taken], seats[taken]))

    def _bank_failures(self) -> None:
        """Move the noted failures into the pool: many at once cost hardly more than one."""
        if self._failures:
            places, seats = map(np.concatenate, zip(*self._failures, strict=True))
            if (fit := self._recent.rows["may_replay"][places]).any():
                self.pool.add(self._recent.take(places[fit]), seats[fit])
            self._failures.clear()

    def _place(self, ticks: Any, games: Any) -> Any:
        return ticks % self._depth * len(self._ordinary) + games - self._reserved

    def _arrays(self) -> dict[str, Array]:
        return {
            "replaying": self.replaying,
            "ticket": self._ticket,
            "seat": self._seat,
            "lost": self._lost,
            "began": self._began,
        }

    def state(self) -> dict[str, Any]:
        return {
            **self._arrays(),
            "clock": self._clock,
            "recent": self._recent.rows,
            "failures": self._failures,
            "pool": self.pool.state(),
        }

    def load(self, state: Mapping[str, Any]) -> None:
        for name, array in self._arrays().items():
            array[:] = state[name]
        self._clock, self._failures = state["clock"], list(state["failures"])
        self._recent.put(slice(None), state["recent"])
        self.pool.load(state["pool"])
