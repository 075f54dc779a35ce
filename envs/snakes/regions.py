"""The connected regions of a board's free cells, in one pass and with hardly a branch to guess wrong.

The flat board is cut into runs of cells that are all free or all taken. It begins with wall, so the free runs have
the odd numbers, and the wall keeps each within one row. Runs that touch from row to row are then joined.
"""

from typing import NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.kernels import rule
from gridarena.envs.snakes import board
from gridarena.envs.snakes.board import Grid, Snakes


class Regions(NamedTuple):
    """Each array is uint32, (cells + 1,)."""

    run_of: Array  # for each cell
    starts: Array  # for each run, its first cell
    leader: Array  # for each run, the first run of its region, whose number the region goes by
    room: Array  # for each region, its number of cells; 0 for a run that is taken


@rule
def region_at(regions: Regions, cell: int) -> int:
    return int(np.int64(regions.leader[regions.run_of[np.uint64(cell)]]))


@rule
def find_regions(s: Snakes, g: int, grid: Grid, regions: Regions) -> int:
    """Fill `regions` for one game. Returns the number of runs."""
    run_of, starts, leader, room = regions
    last, was_free, stride = 0, False, grid.width + 2
    for cell in range(np.uint64(s.cells.shape[1])):
        is_free = (s.cells[g, cell] == board.EMPTY) | (s.cells[g, cell] == board.FOOD)
        starts[np.uint64(last + 1)] = cell
        last += is_free != was_free
        run_of[cell], was_free = last, is_free
    for run in range(last + 1):
        leader[run], room[run] = run, 0
    for run in range(1, last, 2):
        ours = run
        first, final = run_of[np.uint64(starts[run] - stride)], run_of[np.uint64(starts[run + 1] - 1 - stride)]
        for above in range(first | 1, final + 1, 2):
            theirs = _root(leader, above)
            leader[np.uint64(max(ours, theirs))] = min(ours, theirs)
            ours = min(ours, theirs)
    for run in range(1, last, 2):
        leader[run] = leader[leader[run]]  # a leader is an earlier run, so its own is final
        room[leader[run]] += starts[run + 1] - starts[run]
    return last + 1


@rule
def _root(leader: Array, run: int) -> int:
    root = leader[leader[np.uint64(run)]]  # nearly always far enough, so the loop is seldom entered
    while leader[root] != root:
        leader[root] = leader[leader[root]]
        root = leader[root]
    return int(np.int64(root))
