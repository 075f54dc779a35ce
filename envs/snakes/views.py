"""The `planes` and `egocentric` views of the games with several snakes."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from gridarena.envs.jit import Array, lean_kernel, rule
from gridarena.envs.snakes import board
from gridarena.envs.snakes.board import DX, DY, TURNED, Grid, Snakes
from gridarena.envs.view import Frame, Inputs, View

# The last plane marks the wall in the egocentric view, and the seat's own head in the whole-board one.
SELF, TEAMMATES, OPPONENTS, FOOD, BADGES, LANDMARK = range(6)
PLANE_COUNT = 6
MARK = 255
BASIC_FEATURES = 3  # the nearest food's offset (two numbers), and the length
SHARED_FEATURES = BASIC_FEATURES + 4  # and for each direction, whether another head is next to the cell there


class Sight(NamedTuple):
    """The settings of a view."""

    grid: Grid
    teams: Array  # (seats,)
    radius: int  # of the egocentric crop; 0 for the whole board
    shows_heads: bool


class SnakesView(View[Snakes]):
    def __init__(self, sight: Sight, actions: int, own_features: int) -> None:
        side = 2 * sight.radius + 1
        height, width = (side, side) if sight.radius else (sight.grid.height, sight.grid.width)
        self.inputs = Inputs((PLANE_COUNT, height, width), actions, SHARED_FEATURES + own_features)
        self._sight = sight

    @abstractmethod
    def annotate(self, state: Snakes, which: Array, features: Array) -> Array:
        """Write the game's own features, after the shared ones, in the games where `which` has a seat.

        Returns (games, seats) uint8: the number that each snake wears in the BADGES plane.
        """

    def observe(self, state: Snakes, which: Array, frame: Frame) -> None:
        badges = self.annotate(state, which, frame.features)
        images = frame.planes.reshape(*which.shape, -1)
        found = np.empty((images.shape[2] // PLANE_COUNT, 2), np.uint32)
        _observe(state, self._sight, badges, found, which, images, frame.features, frame.moves)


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
def _room(grid: Grid, x: int, y: int, direction: int) -> int:
    """How many cells lie between (x, y) and the wall."""
    return (y, grid.height - 1 - y, x, grid.width - 1 - x)[direction]


@rule
def turned_window(grid: Grid, head: int, heading: int, radius: int) -> Window:
    """The part of the board in a square image with `head` in the middle and `heading` up."""
    x, y = board.coordinates(grid, head)
    down = board.offset(grid, TURNED[heading, board.DOWN])
    across = board.offset(grid, TURNED[heading, board.RIGHT])
    return Window(
        radius - min(radius, _room(grid, x, y, TURNED[heading, board.UP])),
        radius + min(radius, _room(grid, x, y, TURNED[heading, board.DOWN])) + 1,
        radius - min(radius, _room(grid, x, y, TURNED[heading, board.LEFT])),
        radius + min(radius, _room(grid, x, y, TURNED[heading, board.RIGHT])) + 1,
        head - radius * (down + across),
        down,
        across,
    )


@rule
def fill(image: Array, start: int, stop: int, value: int) -> None:
    for index in range(np.uint64(start), np.uint64(stop)):  # unsigned, so that it becomes one memset
        image[index] = value


@rule
def describe(s: Snakes, g: int, seat: int, grid: Grid, facing: int, features: Array) -> None:
    """The basic features. Each is squashed, so that it means the same on a board of any size."""
    dx, dy = board.way_to_food(s, g, grid, s.head[g, seat])
    for index, direction in enumerate((board.RIGHT, board.UP)):
        along = dx * DX[TURNED[facing, direction]] + dy * DY[TURNED[facing, direction]]
        features[index] = along / (abs(along) + 2)
    features[2] = s.length[g, seat] / (s.length[g, seat] + 10)


@rule
def _is_contested(s: Snakes, g: int, seat: int, grid: Grid, direction: int) -> bool:
    """Whether another head is next to the cell in this direction."""
    target, heads = s.head[g, seat] + board.offset(grid, direction), 0
    if s.cells[g, target] != board.WALL:
        for way in range(4):
            near = np.uint64(target + board.offset(grid, way))
            holds = s.cells[g, near]
            heads += (holds != seat) & (holds >= 0) & (near == s.head[g, max(0, holds)])
    return heads > 0


@rule
def _find_contents(s: Snakes, g: int, window: Window, width: int, found: Array) -> int:
    """List the window's cells that are not empty in `found`, (pixels, 2), as (cell, pixel). Returns how many.

    This and `_paint` have no branch on what a cell holds: the processor's wrong guesses would double their time.
    """
    count = np.uint64(0)
    for row in range(window.top, window.bottom):
        for column in range(window.left, window.right):
            cell = np.uint64(window.origin + row * window.down + column * window.across)
            found[count, 0], found[count, 1] = cell, row * width + column
            count += np.uint64(s.cells[g, cell] != board.EMPTY)
    return int(count)


@rule
def _paint(s: Snakes, g: int, seat: int, sight: Sight, badges: Array, found: Array, image: Array) -> None:
    area = len(image) // PLANE_COUNT
    for index in range(len(found)):
        cell, pixel = found[index, 0], found[index, 1]
        is_body, owner = s.cells[g, cell] >= 0, np.uint64(max(0, s.cells[g, cell]))
        side = (owner != np.uint64(seat)) + (sight.teams[owner] != sight.teams[seat])  # SELF, TEAMMATES or OPPONENTS
        shade = min(MARK, 32 + 32 * board.clears_in(s, g, cell))
        image[np.uint64((side if is_body else FOOD) * area + pixel)] = shade if is_body & sight.shows_heads else MARK
        wears_badge = is_body & ((cell == s.head[g, owner]) | (not sight.shows_heads))
        image[np.uint64(BADGES * area + pixel)] = badges[g, owner] * wears_badge


@rule
def _observe_seat(s: Snakes, g: int, seat: int, sight: Sight, badges: Array, found: Array, image: Array) -> None:
    grid, head, area = sight.grid, s.head[g, seat], len(image) // PLANE_COUNT
    fill(image, 0, len(image), 0)
    if sight.radius:
        width = 2 * sight.radius + 1
        window = turned_window(grid, head, s.heading[g, seat], sight.radius)
        paint_wall(window, width, image[LANDMARK * area :])
    else:
        width = grid.width
        window = Window(0, grid.height, 0, width, board.cell_at(grid, 0, 0), width + 2, 1)
        if sight.shows_heads and s.alive[g, seat]:
            x, y = board.coordinates(grid, head)
            image[LANDMARK * area + y * width + x] = MARK
    _paint(s, g, seat, sight, badges, found[: _find_contents(s, g, window, width, found)], image)


@rule
def paint_wall(window: Window, width: int, plane: Array) -> None:
    """Mark all of a blank plane that lies outside the window."""
    start = 0
    for row in range(window.top, window.bottom):
        fill(plane, start, row * width + window.left, MARK)
        start = row * width + window.right
    fill(plane, start, len(plane), MARK)


@lean_kernel
def _observe(
    s: Snakes, sight: Sight, badges: Array, found: Array, which: Array, planes: Array, features: Array, moves: Array
) -> None:
    for g in range(which.shape[0]):
        for seat in range(which.shape[1]):
            if which[g, seat]:
                facing = s.heading[g, seat] if sight.radius else board.UP
                _observe_seat(s, g, seat, sight, badges, found, planes[g, seat])
                describe(s, g, seat, sight.grid, facing, features[g, seat])
                for direction in range(4):
                    is_contested = sight.shows_heads and _is_contested(
                        s, g, seat, sight.grid, TURNED[facing, direction]
                    )
                    features[g, seat, BASIC_FEATURES + direction] = is_contested
                for action in range(moves.shape[2]):
                    moves[g, seat, action] = TURNED[facing, action]
