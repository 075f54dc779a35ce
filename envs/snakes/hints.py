"""Optional features that look ahead, for what a small crop of the board cannot show."""

from typing import NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.kernels import kernel, rule
from gridarena.envs.snakes import board
from gridarena.envs.snakes.board import Grid, Snakes
from gridarena.envs.snakes.regions import Regions, find_regions, region_at

HINTS_PER_ACTION = 2
UNKNOWN = 2  # of whether a region opens


class Foresight(NamedTuple):
    grid: Grid
    directions: Array  # [heading, action]: where each action that gets hints leads
    tail_is_solid: bool
    knows_order: bool  # of body cells; if not, no cell is known to clear


def write_hints(s: Snakes, foresight: Foresight, which: Array, features: Array, first: int) -> None:
    """Fill the features from `first` on with two numbers for each action.

    They are the share of the free cells that the action can reach, and whether a body cell bordering those
    clears before they run out.
    """
    scratch = np.empty((len(Regions._fields) + 1, foresight.grid.size + 1), np.uint32)
    _write_hints(scratch, which, s, foresight, features, first)


@kernel
def _write_hints(g: int, scratch: Array, which: Array, s: Snakes, foresight: Foresight, out: Array, first: int) -> None:
    grid, regions, opens = foresight.grid, Regions(scratch[0], scratch[1], scratch[2], scratch[3]), scratch[4]
    free, is_asked = grid.width * grid.height, False
    for seat in range(which.shape[1]):
        free -= s.length[g, seat]
        is_asked |= which[g, seat]
    if not is_asked:
        return
    for region in range(find_regions(s, g, grid, regions)):
        opens[region] = UNKNOWN * (regions.room[region] > 0)
    for seat in range(which.shape[1]):
        directions = foresight.directions[np.uint8(s.heading[g, seat])]
        for action in range(len(directions) * which[g, seat]):
            start = s.head[g, seat] + board.offset(grid, directions[action])
            room, has_exit = _prospect(s, g, foresight, start, regions, opens)
            at = np.uint64(first + HINTS_PER_ACTION * action)
            out[g, seat, at] = min(1.0, room / max(1, free))
            out[g, seat, at + np.uint64(1)] = has_exit & foresight.knows_order


@rule
def _prospect(s: Snakes, g: int, foresight: Foresight, start: int, regions: Regions, opens: Array) -> tuple[int, bool]:
    """The cells that can be reached through `start`, and whether there is a way out of them."""
    region = region_at(regions, start)
    room = int(np.int64(regions.room[region]))
    verdict = np.uint64(region)
    if opens[verdict] == UNKNOWN:  # both branches are rare, and so are guessed right
        opens[verdict] = _opens_within(s, g, foresight.grid, regions, region, room + (not foresight.tail_is_solid))
    if board.is_tail(s, g, start) & (not foresight.tail_is_solid):
        return _behind_a_tail(s, g, foresight.grid, start, regions)
    return room, bool(opens[verdict])


@rule
def _opens_within(s: Snakes, g: int, grid: Grid, regions: Regions, region: int, moves: int) -> bool:
    """Whether a body cell at the region's edge clears within that many moves."""
    for seat in range(s.tail.shape[1]):
        cell = s.tail[g, seat]
        for _ in range(min(moves, s.length[g, seat])):
            for direction in range(4):
                if region_at(regions, cell + board.offset(grid, direction)) == region:
                    return True
            cell = s.toward_head[g, cell]
    return False


@rule
def _behind_a_tail(s: Snakes, g: int, grid: Grid, tail: int, regions: Regions) -> tuple[int, bool]:
    """A tail that moves on joins the regions around it."""
    room, can_follow = 1, False
    for direction in range(4):
        near = tail + board.offset(grid, direction)
        is_new = True
        for earlier in range(direction):
            is_new &= region_at(regions, tail + board.offset(grid, earlier)) != region_at(regions, near)
        room += is_new * int(np.int64(regions.room[region_at(regions, near)]))
        can_follow |= s.cells[g, near] >= 0 and board.clears_in(s, g, near) <= 2
    return room, can_follow or room > 1
