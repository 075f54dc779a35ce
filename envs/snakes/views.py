"""The `planes` and `egocentric` views of the games with several snakes.

A board is mostly empty. So what it holds is listed once for each game, and each seat paints only that list.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.kernels import fill, kernel, rule
from gridarena.envs.snakes import board
from gridarena.envs.snakes.board import FULL_HEALTH, TURNED, Grid, Snakes
from gridarena.envs.snakes.hints import HINTS_PER_ACTION, Foresight, write_hints
from gridarena.envs.snakes.search import Movement
from gridarena.envs.snakes.sight import BASIC_FEATURES, MARK, describe, turned, turned_window
from gridarena.envs.snakes.territory import TERRITORY_PER_ACTION, write_territory
from gridarena.envs.view import Frame, Inputs, Reflection, View

# The last plane marks the wall in the egocentric view, and the seat's own head in the whole-board one.
SELF, TEAMMATES, OPPONENTS, FOOD, BADGES, LANDMARK = range(6)
PLANE_COUNT = 6
SHARED_FEATURES = BASIC_FEATURES + 4  # and for each direction, whether another head is next to the cell there
LEAST_BADGE, NEARNESS_RANGE = 155, 8
# The fields of a dab of paint. Its plane is PLANE, plus 1 if its OWNER is another and 1 more if its TEAM is.
X, Y, OWNER, TEAM, PLANE, SHADE = range(6)
MIRRORED = (board.UP, board.DOWN, board.RIGHT, board.LEFT, board.NOWHERE)
NOBODY = -1  # as an owner and a team, it adds 2 for every seat


class Sight(NamedTuple):
    """The settings of a view."""

    grid: Grid
    teams: Array  # (seats,)
    radius: int  # of the egocentric crop; 0 for the whole board
    shows_heads: bool
    hints: bool
    shows_health: bool  # a snake's badge is LEAST_BADGE plus its health; otherwise plus its score


class SnakesView(View[Snakes]):
    def __init__(
        self, sight: Sight, actions: Sequence[int], own_features: int, territory: Movement | None = None
    ) -> None:
        """`actions` are the moves as the snake sees them. `territory` adds the features of that name."""
        side = 2 * sight.radius + 1
        height, width = (side, side) if sight.radius else (sight.grid.height, sight.grid.width)
        self._sight, self._first_hint = sight, SHARED_FEATURES + own_features
        self._pixels = np.indices((height, width), np.uint8).reshape(2, -1)
        turned = TURNED if sight.radius else TURNED[[board.UP] * len(TURNED)]
        self._moves, self._directions = turned[:, actions].copy(), turned[:, :4].copy()
        features = self._first_hint + sight.hints * 4 * (1 + HINTS_PER_ACTION)  # for up, down, left and right
        self._territory, self._first_territory = territory, features
        widths = [1, HINTS_PER_ACTION] if sight.hints else []
        if territory is not None:
            features += 4 * TERRITORY_PER_ACTION
            widths.append(TERRITORY_PER_ACTION)
        self.inputs = Inputs((PLANE_COUNT, height, width), len(actions), features)
        order = [*range(BASIC_FEATURES), *_mirrored(BASIC_FEATURES, 1), *range(SHARED_FEATURES, self._first_hint)]
        for width in widths:
            order += _mirrored(len(order), width)
        signs = [-1] + [1] * (features - 1)  # the first is how far the food is to the right
        self.reflection = Reflection(order, signs, [list(actions).index(MIRRORED[action]) for action in actions])

    @abstractmethod
    def annotate(self, state: Snakes, which: Array, frame: Frame) -> None:
        """Add what is the game's own. Its features come after the shared ones."""

    def observe(self, state: Snakes, which: Array, frame: Frame) -> None:
        sight, dabs = self._sight, np.empty((2 * self._sight.grid.size, 6), np.int32)
        _paint(dabs, which, state, sight, self._pixels, frame.planes.reshape(*which.shape, -1))
        _describe(which, state, sight, self._first_hint, self._moves, frame.features, frame.moves)
        self.annotate(state, which, frame)
        if sight.hints:
            foresight = Foresight(sight.grid, self._directions, tail_is_solid=False, knows_order=sight.shows_heads)
            write_hints(state, foresight, which, frame.features, self._first_hint + 4)
        if self._territory is not None:
            write_territory(state, self._territory, self._directions, which, frame.features, self._first_territory)


def _mirrored(first: int, width: int) -> list[int]:
    """The places of `width` features for each of the four directions, with left and right swapped."""
    return [first + direction * width + index for direction in MIRRORED[:4] for index in range(width)]


@rule
def _facing(s: Snakes, g: int, seat: int, sight: Sight) -> int:
    return int(np.uint8(s.heading[g, seat] if sight.radius else board.UP))


@kernel
def _paint(g: int, scratch: Array, which: Array, s: Snakes, sight: Sight, pixels: Array, images: Array) -> None:
    """`scratch` is for the dabs. `pixels` has the row and the column of each pixel of a plane."""
    count = -1
    for seat in range(which.shape[1]):
        if which[g, seat]:
            count = _list_dabs(s, g, sight, scratch) if count < 0 else count
            _paint_contents(s, g, seat, sight, scratch, count, images[g, seat])
            _paint_landmark(s, g, seat, sight, pixels, images[g, seat, LANDMARK * pixels.shape[1] :])


@rule
def _list_dabs(s: Snakes, g: int, sight: Sight, dabs: Array) -> int:
    """Returns how many there are."""
    grid, count = sight.grid, 0
    for index in range(s.food_count[g]):
        count = _dab(dabs, count, grid, s.food[g, index], NOBODY, NOBODY, FOOD - 2, MARK)
    for seat in range(len(sight.teams)):
        cell, length = s.tail[g, seat], s.length[g, seat]
        badge = min(MARK, LEAST_BADGE + (FULL_HEALTH - s.hunger[g, seat] if sight.shows_health else s.score[g, seat]))
        for clears_in in range(1, length + 1):
            shade = min(MARK, 32 + 32 * clears_in) if sight.shows_heads else MARK
            count = _dab(dabs, count, grid, cell, seat, sight.teams[seat], SELF, shade)
            _dab(dabs, count, grid, cell, NOBODY, NOBODY, BADGES - 2, badge)
            count += (clears_in == length) | (not sight.shows_heads)
            cell = s.toward_head[g, np.uint16(cell)]
    return count


@rule
def _dab(dabs: Array, count: int, grid: Grid, cell: int, owner: int, team: int, plane: int, shade: int) -> int:
    dab = dabs[np.uint64(count)]
    dab[X], dab[Y] = board.coordinates(grid, cell)
    dab[OWNER], dab[TEAM], dab[PLANE], dab[SHADE] = owner, team, plane, shade
    return count + 1


@rule
def _paint_contents(s: Snakes, g: int, seat: int, sight: Sight, dabs: Array, count: int, image: Array) -> None:
    radius, team, facing = sight.radius, sight.teams[seat], _facing(s, g, seat, sight)
    x, y = board.coordinates(sight.grid, s.head[g, seat]) if radius else (0, 0)
    width, height = (2 * radius + 1, 2 * radius + 1) if radius else (sight.grid.width, sight.grid.height)
    area, (cosine, sine) = width * height, turned(1, 0, facing)
    per_x, per_y = cosine - sine * width, sine + cosine * width  # in pixels
    origin = radius * (width + 1) - x * per_x - y * per_y
    fill(image, 0, len(image), 0)
    for index in range(np.uint64(count)):
        dab = dabs[index]
        plane = dab[PLANE] + (dab[OWNER] != seat) + (dab[TEAM] != team)
        place = (plane - LANDMARK) * area + origin + dab[X] * per_x + dab[Y] * per_y
        column, row = np.uint64(dab[X] - (x - radius)), np.uint64(dab[Y] - (y - radius))  # unsigned: none is below 0
        is_seen = (column < np.uint64(width)) & (row < np.uint64(height))
        # What is out of sight lands on the last plane, which is painted next. A branch would be guessed wrong.
        image[np.uint64(LANDMARK * area + (place & -np.int64(is_seen)))] = dab[SHADE]


@rule
def _paint_landmark(s: Snakes, g: int, seat: int, sight: Sight, pixels: Array, plane: Array) -> None:
    if sight.radius:
        window = turned_window(sight.grid, s.head[g, seat], _facing(s, g, seat, sight), sight.radius)
        top, bottom = np.uint8(window.top), np.uint8(window.bottom)
        left, right = np.uint8(window.left), np.uint8(window.right)
        for pixel in range(np.uint64(len(plane))):
            row, column = pixels[0, pixel], pixels[1, pixel]
            plane[pixel] = MARK * ((row < top) | (row >= bottom) | (column < left) | (column >= right))
    elif sight.shows_heads and s.alive[g, seat]:
        x, y = board.coordinates(sight.grid, s.head[g, seat])
        plane[y * sight.grid.width + x] = MARK


@kernel
def _describe(
    g: int, which: Array, s: Snakes, sight: Sight, first_hint: int, meanings: Array, features: Array, moves: Array
) -> None:
    """The actions' meanings, the shared features, and with hints how near each action leads to another head."""
    for seat in range(which.shape[1]):
        if not which[g, seat]:
            continue
        facing, out = _facing(s, g, seat, sight), features[g, seat]
        for action in range(moves.shape[2]):
            moves[g, seat, action] = meanings[facing, action]
        describe(s, g, seat, sight.grid, facing, out)
        if sight.shows_heads:
            for action, distance in enumerate(_distances_to_heads(s, g, seat, sight.grid, facing)):
                out[BASIC_FEATURES + action] = distance == 1
                if sight.hints:
                    out[np.uint64(first_hint + action)] = 1 - distance / NEARNESS_RANGE


@rule
def _distances_to_heads(s: Snakes, g: int, seat: int, grid: Grid, facing: int) -> tuple[int, int, int, int]:
    """From the cells ahead, behind, to the left and to the right, to the nearest other head."""
    x, y = board.coordinates(grid, s.head[g, seat])
    up = down = left = right = NEARNESS_RANGE
    for other in range(s.head.shape[1]):
        other_x, other_y = board.coordinates(grid, s.head[g, other])
        across, ahead = turned(other_x - x, other_y - y, facing)
        beyond = NEARNESS_RANGE * ((other == seat) | (not s.alive[g, other]))
        up = min(up, abs(across) + abs(ahead - 1) + beyond)
        down = min(down, abs(across) + abs(ahead + 1) + beyond)
        left = min(left, abs(across + 1) + abs(ahead) + beyond)
        right = min(right, abs(across - 1) + abs(ahead) + beyond)
    return up, down, left, right
