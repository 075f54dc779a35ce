"""A bounded pool of moments before failures, which prefers those that can still be learnt from."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gridarena.envs.batch import Rows
from gridarena.envs.jit import Array
from gridarena.training.config import ReplaySettings

VACANT = -1


class Shelf:
    """A fixed number of places, each for a snapshot of one game."""

    def __init__(self, size: int) -> None:
        self._size = size
        self.rows: Rows = {}

    def put(self, places: Array | slice, rows: Rows) -> None:
        for name, array in rows.items():
            if name not in self.rows:
                self.rows[name] = np.zeros((self._size, *array.shape[1:]), array.dtype)
            self.rows[name][places] = array

    def take(self, places: Array) -> Rows:
        return {name: array[places] for name, array in self.rows.items()}


class FailurePool:
    def __init__(self, config: ReplaySettings) -> None:
        self._config = config
        self._shelf = Shelf(config.pool_size)
        self._added = 0
        # Failures are numbered as they come, which tells one from a later one in the same place.
        self._number = np.full(config.pool_size, VACANT)
        self._seat, self._tries, self._survivals, self._streak = np.zeros((4, config.pool_size), np.int64)

    def __len__(self) -> int:
        return int(np.count_nonzero(self._number != VACANT))

    def add(self, rows: Rows, seats: Array) -> None:
        """New failures take the vacant places, and then those of the oldest."""
        count = min(len(seats), len(self._number))
        order = np.where(self._number == VACANT, np.arange(-len(self._number), 0), self._number)  # no ties
        places = np.sort(np.argpartition(order, count - 1)[:count])
        self._shelf.put(places, {name: array[:count] for name, array in rows.items()})
        self._number[places], self._seat[places] = self._added + np.arange(count), seats[:count]
        self._tries[places] = self._survivals[places] = self._streak[places] = 0
        self._added += count

    def draw(self, count: int, generator: np.random.Generator) -> tuple[Array, Rows, Array]:
        """Tickets for `report`, snapshots, and the seats that failed. The more open its outcome, the likelier."""
        survival = (self._survivals + 1) / (self._tries + 2)
        totals = np.cumsum(survival * (1 - survival) * (self._number != VACANT))
        places = np.searchsorted(totals, generator.random(count) * totals[-1], side="right")
        return np.stack([places, self._number[places]], axis=1), self._shelf.take(places), self._seat[places]

    def report(self, tickets: Array, survived: Array) -> None:
        """Note how replays went, and retire the failures that are now survived or always lost."""
        for (place, number), has_survived in zip(tickets.tolist(), survived.tolist(), strict=True):
            if self._number[place] != number:
                continue
            self._tries[place] += 1
            self._survivals[place] += has_survived
            self._streak[place] = self._streak[place] + 1 if has_survived else 0
            is_hopeless = not self._survivals[place] and self._tries[place] >= self._config.retire_lost
            if is_hopeless or self._streak[place] >= self._config.retire_survived:
                self._number[place] = VACANT

    def state(self) -> dict[str, Any]:
        counters = np.stack([self._number, self._seat, self._tries, self._survivals, self._streak])
        return {"snapshots": self._shelf.rows, "added": self._added, "counters": counters}

    def load(self, state: Mapping[str, Any]) -> None:
        self._shelf.put(slice(None), state["snapshots"])
        self._added = state["added"]
        self._number, self._seat, self._tries, self._survivals, self._streak = state["counters"].copy()
