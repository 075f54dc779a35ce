"""The state of official games. In every function `g` is the game's row.

A snake is the last `span` cells of the trail that its head has left. The rest of its `length` is stacked on its tail.
"""

from typing import NamedTuple, Self

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.official.grid import Grid
from gridarena.envs.sim.kernels import rule

MOST_SNAKES = 16
SPARE_TRAIL = 64  # a search may go this many turns ahead, on the same trail, before it overwrites a body

FATES = (
    *("alive", "wall-collision", "snake-self-collision", "snake-collision", "head-collision"),
    *("out-of-health", "hazard", "absent"),
)
ALIVE, HIT_WALL, HIT_SELF, HIT_BODY, HIT_HEAD, STARVED, HIT_HAZARD, ABSENT = range(len(FATES))
NOBODY = -1


class Board(NamedTuple):
    # (games,)
    rng: Array
    status: Array
    turn: Array
    # (games, seats). The dead stay as they died.
    alive: Array
    health: Array
    length: Array
    span: Array
    heading: Array  # up until the snake has moved
    moved_on: Array  # the turn of its last move
    fate: Array  # an index into FATES
    killer: Array  # a seat, or NOBODY
    # (games, words): bitboards
    food: Array
    bodies: Array  # of the living

    trail: Array  # (games, seats, a power of two): a ring of the head's cell, by turn
    hazards: Array  # (games, bits): how many times each cell is a hazard

    @classmethod
    def blank(cls, games: int, seats: int, grid: Grid) -> Self:
        def each(dtype: type, *shape: int) -> Array:
            return np.zeros((games, *shape), dtype)

        return cls(
            rng=each(np.uint64),
            status=each(np.int8),
            turn=each(np.int32),
            alive=each(np.bool_, seats),
            health=each(np.int32, seats),
            length=each(np.int32, seats),
            span=each(np.int32, seats),
            heading=each(np.int8, seats),
            moved_on=each(np.int32, seats),
            fate=each(np.int8, seats),
            killer=each(np.int8, seats),
            food=each(np.uint64, len(grid.inside)),
            bodies=each(np.uint64, len(grid.inside)),
            trail=each(np.int16, seats, 1 << (grid.width * grid.height + SPARE_TRAIL).bit_length()),
            hazards=each(np.uint8, len(grid.cells)),
        )


@rule
def place_in_trail(s: Board, turn: int) -> np.uint64:
    return np.uint64(turn & (s.trail.shape[2] - 1))


@rule
def segment(s: Board, g: int, seat: int, index: int) -> int:
    """The cell of a body's entry, where 0 is the head."""
    return int(np.int64(s.trail[g, seat, place_in_trail(s, s.moved_on[g, seat] - index)]))


@rule
def head(s: Board, g: int, seat: int) -> int:
    return segment(s, g, seat, 0)


@rule
def tail(s: Board, g: int, seat: int) -> int:
    return segment(s, g, seat, s.span[g, seat] - 1)


@rule
def longest_rival(s: Board, g: int, seat: int) -> int:
    """Its length; 0 if none lives."""
    longest = 0
    for other in range(s.alive.shape[1]):
        if other != seat and s.alive[g, other]:
            longest = max(longest, s.length[g, other])
    return longest
