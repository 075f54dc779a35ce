"""The transposition table: what searches have found out about positions.

An entry is two words. The first has the second xored into its key, so one that two threads have torn fits nothing.
"""

from typing import NamedTuple, Self

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.official.grid import ONE
from gridarena.envs.official.state import Board, head, tail
from gridarena.envs.sim.kernels import rule

AT_LEAST, AT_MOST = 1, 2  # what a value is known to be; both, if it is exact
MOST_DEPTH, MOST_VALUE = 63, 2**23
UNKNOWN = -1, 0, 0, 0


class Table(NamedTuple):
    entries: Array
    owner: Array  # one word, which marks entries as its own. Changing it empties the table in no time

    @classmethod
    def blank(cls, size: int) -> Self:
        """The size is a power of two."""
        return cls(np.zeros((size, 2), np.uint64), np.zeros(1, np.uint64))


@rule
def mixed(key: np.uint64, word: int) -> np.uint64:
    key = (key ^ np.uint64(word)) * np.uint64(0x9E3779B97F4A7C15)
    return key ^ (key >> np.uint64(29))


@rule
def key_of(s: Board, g: int, salt: np.uint64) -> np.uint64:
    """It is the same whichever turn's search reaches the position."""
    key = mixed(salt, s.turn[g])
    for word in range(s.bodies.shape[1]):
        key = mixed(mixed(key, s.bodies[g, word]), s.food[g, word])
    for seat in range(s.alive.shape[1]):
        if s.alive[g, seat]:
            size = np.int64(s.length[g, seat]) << 8 | s.health[g, seat]
            key = mixed(key, seat | head(s, g, seat) << 8 | tail(s, g, seat) << 20 | size << 32)
    return key


@rule
def remember(table: Table, key: np.uint64, choice: int, value: int, depth: int, bounds: int) -> None:
    """It always replaces what was there, so that other owners' entries change nothing."""
    entry = table.entries[key & (np.uint64(len(table.entries)) - ONE)]
    found = np.uint64(value << 40 | bounds << 38 | min(max(depth, 0), MOST_DEPTH) << 32 | choice)
    entry[0], entry[1] = key ^ found ^ table.owner[0], found


@rule
def recall(table: Table, key: np.uint64) -> tuple[int, int, int, int]:
    """The best choice, its value, the depth and the bounds."""
    entry = table.entries[key & (np.uint64(len(table.entries)) - ONE)]
    found = int(np.int64(entry[1]))
    if entry[0] ^ np.uint64(found) ^ table.owner[0] != key:
        return UNKNOWN
    return found & 0xFFFFFFFF, found >> 40, found >> 32 & MOST_DEPTH, found >> 38 & 3
