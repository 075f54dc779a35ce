"""Optional features that look ahead, for what a small crop of the board cannot show."""

from typing import NamedTuple

import numpy as np

from gridarena.envs.jit import Array, kernel, lean_kernel, rule
from gridarena.envs.snakes import board
from gridarena.envs.snakes.board import Grid, Snakes

HINTS_PER_ACTION = 2
NEARNESS_RANGE = 8


class Foresight(NamedTuple):
    grid: Grid
    tail_is_solid: bool
    knows_order: bool  # of body cells; if not, no cell is known to clear


@lean_kernel
def write_nearness(s: Snakes, grid: Grid, which: Array, moves: Array, features: Array, first: int) -> None:
    """Four features from `first` on: for each action, how near the cell that it leads to is to another head."""
    for g in range(which.shape[0]):
        for seat in range(which.shape[1]):
            if not which[g, seat]:
                continue
            x, y = board.coordinates(grid, s.head[g, seat])
            out = features[g, seat, first : first + 4]
            out[:] = 0
            for other in range(which.shape[1]):
                if other != seat and s.alive[g, other]:
                    other_x, other_y = board.coordinates(grid, s.head[g, other])
                    for action in range(4):
                        move = moves[g, seat, action]
                        distance = abs(x + board.DX[move] - other_x) + abs(y + board.DY[move] - other_y)
                        out[action] = max(out[action], 1 - distance / NEARNESS_RANGE)


@kernel
def write_hints(s: Snakes, foresight: Foresight, which: Array, moves: Array, features: Array, first: int) -> None:
    """Fill `features[..., first:]` with two numbers for each of the first actions.

    They are the share of the free cells that the action can reach, and whether a body cell bordering those
    clears before they run out.
    """
    size = s.cells.shape[1]
    _write_hints(s, foresight, which, moves, features, first, np.empty(size, np.int32), np.empty(size, np.int8))


@rule
def _write_hints(
    s: Snakes, foresight: Foresight, which: Array, moves: Array, out: Array, first: int, queue: Array, region: Array
) -> None:
    grid, solid = foresight.grid, foresight.tail_is_solid
    for g in range(which.shape[0]):
        free = grid.width * grid.height
        for seat in range(which.shape[1]):
            free -= s.length[g, seat]
        for seat in range(which.shape[1]):
            if not which[g, seat]:
                continue
            region[:] = -1  # for each cell, the action whose flood reached it
            for action in range((out.shape[2] - first) // HINTS_PER_ACTION):
                at, start = (
                    first + HINTS_PER_ACTION * action,
                    s.head[g, seat] + board.offset(grid, moves[g, seat, action]),
                )
                if board.is_certain_death(s, g, start) or (solid and s.cells[g, start] >= 0):
                    out[g, seat, at] = out[g, seat, at + 1] = 0
                elif region[start] >= 0:
                    twin = first + HINTS_PER_ACTION * region[start]
                    out[g, seat, at], out[g, seat, at + 1] = out[g, seat, twin], out[g, seat, twin + 1]
                else:
                    room, soonest = _flood(s, g, grid, start, action, queue, region)
                    out[g, seat, at] = min(1.0, room / max(1, free))
                    out[g, seat, at + 1] = foresight.knows_order and soonest <= room + (not solid)


@rule
def _flood(s: Snakes, g: int, grid: Grid, start: int, label: int, queue: Array, region: Array) -> tuple[int, int]:
    """The size of the free region around `start`, and the moves until a body cell at its edge clears."""
    queue[0], region[start] = start, label
    done, count, soonest = 0, 1, 1 << 30
    while done < count:
        for direction in range(4):
            near = np.uint64(queue[done] + board.offset(grid, direction))
            holds = s.cells[g, near]
            if holds >= 0:
                soonest = min(soonest, board.clears_in(s, g, int(near)))
            elif holds != board.WALL and region[near] != label:
                queue[count], region[near] = near, label
                count += 1
        done += 1
    return count, soonest
