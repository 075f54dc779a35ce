"""The `planes` and `egocentric` views of the games with several snakes."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from gridarena.envs.jit import Array, lean_kernel, rule
from gridarena.envs.snakes import board
from gridarena.envs.snakes.board import DX, DY, TURNED, Grid, Snakes
from gridarena.envs.snakes.hints import HINTS_PER_ACTION, Foresight, write_hints, write_nearness
from gridarena.envs.snakes.search import Habits
from gridarena.envs.snakes.territory import TERRITORY_PER_ACTION, write_territory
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
    hints: bool


class SnakesView(View[Snakes]):
    def __init__(self, sight: Sight, actions: int, own_features: int, territory: Habits | None = None) -> None:
        """With the game's habits as `territory`, the features end with those of `write_territory`."""
        side = 2 * sight.radius + 1
        height, width = (side, side) if sight.radius else (sight.grid.height, sight.grid.width)
        self._sight, self._first_hint = sight, SHARED_FEATURES + own_features
        features = self._first_hint + sight.hints * 4 * (1 + HINTS_PER_ACTION)  # for up, down, left and right
        self._territory, self._first_territory = territory, features
        features += 4 * TERRITORY_PER_ACTION * (territory is not None)
        self.inputs = Inputs((PLANE_COUNT, height, width), actions, features)

    @abstractmethod
    def annotate(self, state: Snakes, which: Array, features: Array, badges: Array) -> None:
        """Write the game's own features, after the shared ones, in the games where `which` has a seat.

        Write `badges`, (games, seats), too: the number that each snake wears in the BADGES plane.
        """

    def observe(self, state: Snakes, which: Array, frame: Frame) -> None:
        badges = np.empty(which.shape, np.uint8)
        self.annotate(state, which, frame.features, badges)
        images = frame.planes.reshape(*which.shape, -1)
        found = np.empty(images.shape[2] // PLANE_COUNT, np.uint32)
        _observe(state, self._sight, badges, found, which, images, frame.features, frame.moves)
        if self._sight.hints:
            foresight = Foresight(self._sight.grid, 4, tail_is_solid=False, knows_order=self._sight.shows_heads)
            if self._sight.shows_heads:
                write_nearness(state, self._sight.grid, which, frame.moves, frame.features, self._first_hint)
            write_hints(state, foresight, which, frame.moves, frame.features, self._first_hint + 4)
        if self._territory is not None:
            write_territory(state, self._territory, which, frame.moves, frame.features, self._first_territory)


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
    return (y, grid.height - 1 - y, x, grid.width - 1 - x)[direction]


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
def fill(image: Array, start: int, stop: int, value: int) -> None:
    for index in range(np.uint64(start), np.uint64(stop)):  # unsigned, so that it becomes one memset
        image[index] = value


@rule
def bearing(dx: int, dy: int, facing: int) -> tuple[float, float]:
    """An offset on the board as (to the right, ahead), each squashed into -1 to 1."""
    ahead_x, ahead_y = DX[TURNED[facing, board.UP]], DY[TURNED[facing, board.UP]]
    right, ahead = dy * ahead_x - dx * ahead_y, dx * ahead_x + dy * ahead_y
    return right / (abs(right) + 2), ahead / (abs(ahead) + 2)


@rule
def describe(s: Snakes, g: int, seat: int, grid: Grid, facing: int, features: Array) -> None:
    """The basic features. Each is squashed, so that it means the same on a board of any size."""
    dx, dy = board.way_to_food(s, g, grid, s.head[g, seat])
    features[0], features[1] = bearing(dx, dy, facing)
    features[2] = s.length[g, seat] / (s.length[g, seat] + 10)


@rule
def _find_contents(s: Snakes, g: int, window: Window, width: int, found: Array, wall: Array) -> int:
    """List the window's cells that are not empty in `found`, each as `cell << 16 | pixel`. Returns how many.

    It also clears the window out of the `wall` plane. It does not branch on what a cell holds, since the
    processor would guess wrong too often.
    """
    count = np.uint64(0)
    for row in range(window.top, window.bottom):
        for column in range(window.left, window.right):
            cell = np.uint64(window.origin + row * window.down + column * window.across)
            pixel = np.uint64(row * width + column)
            found[count], wall[pixel] = cell << np.uint64(16) | pixel, 0
            count += np.uint64(s.cells[g, cell] != board.EMPTY)
    return int(count)


@rule
def _paint(s: Snakes, g: int, seat: int, sight: Sight, badges: Array, found: Array, image: Array) -> int:
    """Returns a bit for each direction on the board: whether another head in sight is next to the cell there."""
    area, stride, contested = len(image) // PLANE_COUNT, sight.grid.width + 2, 0
    for index in range(len(found)):
        cell, pixel = np.uint16(found[index] >> 16), np.uint16(found[index])
        is_body, owner = s.cells[g, cell] >= 0, np.uint32(max(0, s.cells[g, cell]))
        side = (owner != seat) + (sight.teams[owner] != sight.teams[seat])  # SELF, TEAMMATES or OPPONENTS
        shade = min(MARK, 32 + 32 * board.clears_in(s, g, int(cell)))
        image[np.uint64((side if is_body else FOOD) * area + pixel)] = shade if is_body & sight.shows_heads else MARK
        is_head = is_body & (cell == s.head[g, owner]) & sight.shows_heads
        image[np.uint64(BADGES * area + pixel)] = badges[g, owner] * (is_head if sight.shows_heads else is_body)
        if is_head & (owner != seat):
            for direction in range(4):
                gap = abs(cell - s.head[g, seat] - board.offset(sight.grid, direction))
                contested |= ((gap == 1) | (gap == stride)) << direction
    return contested


@rule
def _observe_seat(s: Snakes, g: int, seat: int, sight: Sight, badges: Array, found: Array, image: Array) -> int:
    """Returns what `_paint` does."""
    grid, head, area = sight.grid, s.head[g, seat], len(image) // PLANE_COUNT
    fill(image, 0, LANDMARK * area, 0)
    fill(image, LANDMARK * area, len(image), MARK)
    if sight.radius:
        width = 2 * sight.radius + 1
        window = turned_window(grid, head, s.heading[g, seat], sight.radius)
    else:
        width = grid.width
        window = Window(0, grid.height, 0, width, board.cell_at(grid, 0, 0), width + 2, 1)
    count = _find_contents(s, g, window, width, found, image[LANDMARK * area :])
    if not sight.radius and sight.shows_heads and s.alive[g, seat]:
        x, y = board.coordinates(grid, head)
        image[LANDMARK * area + y * width + x] = MARK
    return _paint(s, g, seat, sight, badges, found[:count], image)


@lean_kernel
def _observe(
    s: Snakes, sight: Sight, badges: Array, found: Array, which: Array, planes: Array, features: Array, moves: Array
) -> None:
    for g in range(which.shape[0]):
        for seat in range(which.shape[1]):
            if which[g, seat]:
                facing = int(np.uint8(s.heading[g, seat] if sight.radius else board.UP))
                contested = _observe_seat(s, g, seat, sight, badges, found, planes[g, seat])
                describe(s, g, seat, sight.grid, facing, features[g, seat])
                for direction in range(4):
                    features[g, seat, BASIC_FEATURES + direction] = contested >> TURNED[facing, direction] & 1
                for action in range(moves.shape[2]):
                    moves[g, seat, action] = TURNED[facing, action]
