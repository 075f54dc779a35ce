"""Optional features that look ahead, for what a small crop of the board cannot show."""

import numpy as np

from gridarena.envs.jit import Array, kernel, rule
from gridarena.envs.snakes import board
from gridarena.envs.snakes.board import Snakes
from gridarena.envs.solo_snake.rules import Rules, is_fatal

PARITY_HINTS = 2
HINTS_PER_ACTION = 2


@kernel
def write_hints(s: Snakes, rules: Rules, which: Array, moves: Array, out: Array) -> None:
    """The parity of the head's row and column, then two numbers for each action.

    They are the share of the free cells that it can reach, and whether a body cell bordering those clears
    before they run out. `out` is (games, PARITY_HINTS + HINTS_PER_ACTION * actions).
    """
    size = s.cells.shape[1]
    _write_hints(s, rules, which, moves, out, np.empty(size, np.int32), np.empty(size, np.int8))


@rule
def _write_hints(s: Snakes, rules: Rules, which: Array, moves: Array, out: Array, queue: Array, region: Array) -> None:
    grid = rules.grid
    for g in range(len(which)):
        if not which[g, 0]:
            continue
        x, y = board.coordinates(grid, s.head[g, 0])
        out[g, 0], out[g, 1] = y % 2, x % 2
        free = max(1, grid.width * grid.height - s.length[g, 0])
        region[:] = -1  # for each cell, the action whose flood reached it
        for action in range(moves.shape[2]):
            at, direction = PARITY_HINTS + HINTS_PER_ACTION * action, moves[g, 0, action]
            start = s.head[g, 0] + board.offset(grid, direction)
            if is_fatal(s, g, rules, direction):
                out[g, at] = out[g, at + 1] = 0
            elif region[start] >= 0:
                twin = PARITY_HINTS + HINTS_PER_ACTION * region[start]
                out[g, at], out[g, at + 1] = out[g, twin], out[g, twin + 1]
            else:
                room, soonest = _flood(s, g, rules, start, action, queue, region)
                out[g, at], out[g, at + 1] = min(1.0, room / free), soonest <= room + (not rules.tail_is_solid)


@rule
def _flood(s: Snakes, g: int, rules: Rules, start: int, label: int, queue: Array, region: Array) -> tuple[int, int]:
    """The size of the free region around `start`, and the moves until a body cell at its edge clears."""
    queue[0], region[start] = start, label
    done, count, soonest = 0, 1, 1 << 30
    while done < count:
        for direction in range(4):
            near = np.uint64(queue[done] + board.offset(rules.grid, direction))
            holds = s.cells[g, near]
            if holds >= 0:
                soonest = min(soonest, board.clears_in(s, g, int(near)))
            elif holds != board.WALL and region[near] < 0:
                queue[count], region[near] = near, label
                count += 1
        done += 1
    return count, soonest
