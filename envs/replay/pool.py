"""A bounded pool of moments before failures, which prefers those that can still be learnt from."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.replay.settings import ReplaySettings
from gridarena.envs.sim import rng
from gridarena.envs.sim.kernels import kernel, rule
from gridarena.envs.sim.snapshots import NOWHERE, Snapshots

VACANT = -1
_WEIGHT_SCALE = 2**30  # weights are whole numbers, whose sums do not depend on the order of adding


class _Entries(NamedTuple):
    """Each array is (pool_size,)."""

    number: Array  # failures are numbered as they come, which tells one from a later one in the same place
    seat: Array
    tries: Array
    survivals: Array
    streak: Array  # survivals in a row


class Tickets(NamedTuple):
    """What each game has drawn from the pool. Each array is (games,)."""

    place: Array  # NOWHERE if nothing
    number: Array
    seat: Array


class FailurePool:
    def __init__(self, config: ReplaySettings, snapshots: Snapshots) -> None:
        """`snapshots` is room for `pool_size` of them."""
        self._config, self.snapshots, self._device, size = config, snapshots, snapshots.device, config.pool_size
        self._added, self._weights = self._device.zeros(1, np.int64), self._device.zeros(size, np.int64)
        self._counters = self._device.zeros((len(_Entries._fields), size), np.int64)
        self._entries = _Entries(*self._counters)
        self._entries.number[:] = VACANT

    def __len__(self) -> int:
        return int((self._entries.number != VACANT).sum())

    def add(self, source: Snapshots, rows: Array, seats: Array) -> None:
        """Take those `rows` of `source` that are not NOWHERE, each for the seat that failed. The oldest make room."""
        places = (rows != NOWHERE).cumsum(0)
        count = places[-1:].clip(0, len(self._weights))
        _add(rows, seats, self._added, self._entries, places)
        self.snapshots.copy_from(source, rows, places)
        self._added += count

    def draw(self, which: Array, generators: Array, tickets: Tickets) -> None:
        """Give these games new tickets. The more open a failure's outcome, the likelier it is."""
        _weigh(self._weights, self._entries)
        _draw(which, generators, self._weights.cumsum(0), self._entries, tickets)

    def report(self, which: Array, tickets: Tickets, lost: Array) -> None:
        """Note how these games' retries went, and retire the failures that are now survived or always lost."""
        config = self._config
        _report(self._added, which, tickets, lost, config.retire_survived, config.retire_lost, self._entries)

    def state(self) -> dict[str, Any]:
        counters = self._device.get(self._counters).copy()
        return {"snapshots": self.snapshots.read(), "added": int(self._added[0]), "counters": counters}

    def load(self, state: Mapping[str, Any]) -> None:
        self._added[:], self._counters[:] = state["added"], self._device.put(state["counters"])
        if state["added"]:
            self.snapshots.write(state["snapshots"])


@rule
def choose_snapshot(began: int, clock: int, every: int, nearest: int, furthest: int, generators: Array, g: int) -> int:
    """The turn of one within these distances of a failure; in a game younger than that, of its first.

    Snapshots are taken at the multiples of `every`, so a very young game may have none: that gives NOWHERE.
    """
    earliest = -(-max(began, clock - furthest) // every)
    latest = max(earliest, (clock - nearest) // every)
    turn = every * (earliest + rng.below(generators, g, latest - earliest + 1))
    return turn if turn < clock else NOWHERE


@kernel
def _add(i: int, rows: Array, seats: Array, added: Array, e: _Entries, places: Array) -> None:
    """`places` comes in as a running count of the failures."""
    if rows[i] == NOWHERE or places[i] > len(e.number):
        places[i] = NOWHERE
        return
    number = added[0] + places[i] - 1
    place = places[i] = number % len(e.number)
    e.number[place], e.seat[place] = number, seats[i]
    e.tries[place] = e.survivals[place] = e.streak[place] = 0


@kernel
def _weigh(place: int, weights: Array, e: _Entries) -> None:
    survival = (e.survivals[place] + 1) / (e.tries[place] + 2)
    weights[place] = 0 if e.number[place] == VACANT else int(survival * (1 - survival) * _WEIGHT_SCALE) + 1


@kernel
def _draw(g: int, which: Array, generators: Array, totals: Array, e: _Entries, tickets: Tickets) -> None:
    if not which[g]:
        return
    tickets.place[g] = tickets.seat[g] = NOWHERE
    if totals[-1]:
        mark, low, high = rng.below(generators, g, totals[-1]), 0, len(totals) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if totals[middle] <= mark else (low, middle)
        tickets.place[g], tickets.number[g], tickets.seat[g] = low, e.number[low], e.seat[low]


@kernel
def _report(
    _: int, once: Array, which: Array, tickets: Tickets, lost: Array, survivals: int, losses: int, e: _Entries
) -> None:
    """Several games can hold one ticket, so a single thread goes through them all."""
    for g in range(len(which)):
        if which[g] and e.number[tickets.place[g]] == tickets.number[g]:
            place = tickets.place[g]
            e.tries[place] += 1
            e.survivals[place] += not lost[g]
            e.streak[place] = 0 if lost[g] else e.streak[place] + 1
            if e.streak[place] >= survivals or (e.survivals[place] == 0 and e.tries[place] >= losses):
                e.number[place] = VACANT
