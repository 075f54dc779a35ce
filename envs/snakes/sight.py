"""How the board lies for a snake that sees its heading as up. The views of every snake game build on it."""

from typing import NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.kernels import rule
from gridarena.envs.snakes import board
from gridarena.envs.snakes.board import DX, DY, TURNED, Grid, Snakes

MARK = 255
BASIC_FEATURES = 3  # the nearest food's offset (two numbers), and the length


class Window(NamedTuple):
    """A rectangle of an image that shows board cells, and where those cells are."""

    top: int
    bottom: int
    left: int
    right: int
    origin: int  # the cell at row 0, column 0 of the image, which may lie beyond the board
    down: int  # the offset of one row
    across: int  # the offset of one column


@rule
def room_to_wall(grid: Grid, x: int, y: int, direction: int) -> int:
    """How many cells lie between (x, y) and the wall."""
    dx, dy = DX[np.uint64(direction)], DY[np.uint64(direction)]
    return int((dx > 0) * (grid.width - 1) + (dy > 0) * (grid.height - 1) - dx * x - dy * y)


@rule
def turned_window(grid: Grid, head: int, heading: int, radius: int) -> Window:
    """The part of the board in a square image with `head` in the middle and `heading` up."""
    x, y = board.coordinates(grid, head)
    down = board.offset(grid, TURNED[heading, board.DOWN])
    across = board.offset(grid, TURNED[heading, board.RIGHT])
    return Window(
        radius - min(radius, room_to_wall(grid, x, y, TURNED[heading, board.UP])),
        radius + min(radius, room_to_wall(grid, x, y, TURNED[heading, board.DOWN])) + 1,
        radius - min(radius, room_to_wall(grid, x, y, TURNED[heading, board.LEFT])),
        radius + min(radius, room_to_wall(grid, x, y, TURNED[heading, board.RIGHT])) + 1,
        head - radius * (down + across),
        down,
        across,
    )


@rule
def turned(dx: int, dy: int, facing: int) -> tuple[int, int]:
    """An offset on the board as (to the right, ahead)."""
    forward = np.uint64(TURNED[facing, board.UP])
    return dy * DX[forward] - dx * DY[forward], dx * DX[forward] + dy * DY[forward]


@rule
def bearing(dx: int, dy: int, facing: int) -> tuple[float, float]:
    """`turned`, with each part squashed into -1 to 1."""
    right, ahead = turned(dx, dy, facing)
    return right / (abs(right) + 2), ahead / (abs(ahead) + 2)


@rule
def describe(s: Snakes, g: int, seat: int, grid: Grid, facing: int, features: Array) -> None:
    """The basic features. Each is squashed, so that it means the same on a board of any size."""
    dx, dy = board.way_to_food(s, g, grid, s.head[g, seat])
    features[0], features[1] = bearing(dx, dy, facing)
    features[2] = s.length[g, seat] / (s.length[g, seat] + 10)
