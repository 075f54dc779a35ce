"""The rows that learning seats leave behind them, and their advantages."""

from collections.abc import Mapping

import numpy as np

from gridarena.envs.jit import Array, kernel

Columns = dict[str, Array]


@kernel
def _advantages(
    slots: Array, rewards: Array, values: Array, ends: Array, afters: Array, gamma: float, gae_lambda: float
) -> tuple[Array, Array]:
    """Generalised advantage estimates for rows in order of time, and which rows have no end after them."""
    advantages, waiting = np.empty_like(values), np.empty(len(slots), np.bool_)
    next_value, next_advantage = np.zeros((2, slots.max() + 1, values.shape[1]))
    is_open = np.ones(slots.max() + 1, np.bool_)
    for row in range(len(slots) - 1, -1, -1):
        slot = slots[row]
        is_open[slot] &= not ends[row]
        waiting[row] = is_open[slot]
        for signal in range(values.shape[1]):
            if ends[row]:
                next_value[slot, signal], next_advantage[slot, signal] = afters[row, signal], 0.0
            surprise = rewards[row, signal] + gamma * next_value[slot, signal] - values[row, signal]
            advantages[row, signal] = surprise + gamma * gae_lambda * next_advantage[slot, signal]
            next_value[slot, signal], next_advantage[slot, signal] = values[row, signal], advantages[row, signal]
    return advantages, waiting


class Rollout:
    """Rows in order of time, one for each move of a learning seat.

    A seat's rows stay open, and its rewards go to the newest of them, until `end` is called for it. Open
    rows wait here across iterations. That is how a dead seat gets a rank that is settled much later. All of
    its rows wait, not only the last: to bootstrap the others from the value before a death that is known to
    follow would make them too hopeful.
    """

    def __init__(self, games: int, seats: int, turns: int) -> None:
        self._room = games * seats * turns  # for one iteration's new rows
        self._columns: Columns = {}
        self._count = 0
        self._newest = np.full((games, seats), -1)

    @property
    def open(self) -> Array:
        """(games, seats): who has rows that have not been ended."""
        return self._newest >= 0

    def add(self, games: Array, seats: Array, **columns: Array) -> None:
        """`columns` must include `values`, (rows, signals). The signals are the reward, and perhaps the cost."""
        zeros, ends = np.zeros_like(columns["values"]), np.zeros(len(games), np.bool_)
        slots = games * self._newest.shape[1] + seats
        self._append({**columns, "slots": slots, "rewards": zeros, "ends": ends, "afters": zeros})

    def reward(self, rewards: Array, signal: int = 0) -> None:
        """Add `rewards`, (games, seats), to the open seats' newest rows."""
        if (which := self.open).any():
            self._columns["rewards"][self._newest[which], signal] += rewards[which]

    def end(self, games: Array, seats: Array) -> Array:
        """Close these open seats' rows, as after a termination. Returns the last of each, for `bootstrap`."""
        rows: Array = self._newest[games, seats]
        if len(rows):
            self._columns["ends"][rows] = True
            self._newest[games, seats] = -1
        return rows

    def bootstrap(self, rows: Array, values: Array) -> None:
        """Before the next `take`, give these last rows the value of what would have followed them."""
        self._columns["afters"][rows] = values

    def take(self, gamma: float, gae_lambda: float) -> Columns:
        """Remove the rows that have been ended, and return them with `advantages` and `value_targets`."""
        if not self._count:
            return {}
        rows = self.state()
        advantages, waiting = _advantages(
            rows["slots"], rows["rewards"], rows["values"], rows["ends"], rows["afters"], gamma, gae_lambda
        )
        self.load({name: column[waiting] for name, column in rows.items()})
        rows |= {"advantages": advantages, "value_targets": advantages + rows["values"]}
        return {name: column[~waiting] for name, column in rows.items()} if waiting.any() else rows

    def state(self) -> Columns:
        return {name: column[: self._count] for name, column in self._columns.items()}

    def load(self, rows: Mapping[str, Array]) -> None:
        """Start again from open rows."""
        self._columns, self._count = {}, 0
        self._newest[:] = -1
        if rows:
            self._append(rows)

    def _append(self, rows: Mapping[str, Array]) -> None:
        first, self._count = self._count, self._count + len(rows["slots"])
        for name, column in rows.items():
            if name not in self._columns:
                self._columns[name] = np.empty((self._count + self._room, *column.shape[1:]), column.dtype)
            self._columns[name][first : self._count] = column
        np.maximum.at(self._newest.reshape(-1), rows["slots"], np.arange(first, self._count))
