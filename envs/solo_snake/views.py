"""Solo Snake's `board` and `egocentric` views, and the engine's five channels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.kernels import fill, kernel, rule
from gridarena.envs.snakes import board
from gridarena.envs.snakes.board import RELATIVE_MOVES, TURNED, Grid, Snakes
from gridarena.envs.snakes.hints import HINTS_PER_ACTION, Foresight, write_hints
from gridarena.envs.snakes.sight import (
    BASIC_FEATURES,
    MARK,
    Window,
    bearing,
    describe,
    room_to_wall,
    turned_window,
)
from gridarena.envs.solo_snake.rules import Rules
from gridarena.envs.view import Frame, Inputs, View

TAIL_END_CELLS = 64
CLOCKWISE = np.array([board.UP, board.RIGHT, board.DOWN, board.LEFT])
FEATURES, PARITIES, BEARINGS = BASIC_FEATURES + 1, 2, 14


class Channels(NamedTuple):
    """Which plane shows each thing; -1 for none."""

    head: int = -1
    neck: int = -1
    body: int = -1
    order: int = -1
    tail: int = -1
    tail_end: int = -1
    food: int = -1
    wall: int = -1

    @classmethod
    def of(cls, names: Sequence[str]) -> "Channels":
        return cls(**{name: index for index, name in enumerate(names)})


class Lens(NamedTuple):
    grid: Grid
    channels: Channels
    inverse_order: bool
    width: int  # of the image
    height: int
    radius: int  # of the turned crop; 0 for the whole board
    border: int  # the wall's thickness around the whole board


def whole_board(grid: Grid, names: Sequence[str], inverse_order: bool) -> Lens:
    border = int("wall" in names)
    return Lens(grid, Channels.of(names), inverse_order, grid.width + 2 * border, grid.height + 2 * border, 0, border)


def turned_crop(grid: Grid, names: Sequence[str], inverse_order: bool, radius: int) -> Lens:
    return Lens(grid, Channels.of(names), inverse_order, 2 * radius + 1, 2 * radius + 1, radius, 0)


class SoloView(View[Snakes]):
    def __init__(
        self, rules: Rules, lens: Lens, with_features: bool, with_hints: bool, with_bearings: bool = False
    ) -> None:
        headings = np.arange(len(TURNED))[:, None]
        whole = np.where(board.REVERSE[headings] == CLOCKWISE, headings, CLOCKWISE)  # the reverse goes straight on
        self._moves = TURNED[:, RELATIVE_MOVES].copy() if lens.radius else whole
        actions = self._moves.shape[1]
        self._first_hint = FEATURES * with_features
        features = self._first_hint + with_hints * (PARITIES + HINTS_PER_ACTION * actions)
        shape = (max(lens.channels) + 1, lens.height, lens.width)
        self.inputs = Inputs(shape, actions, features + with_bearings * BEARINGS)
        self._rules, self._lens, self._with_hints, self._with_bearings = rules, lens, with_hints, with_bearings

    def observe(self, state: Snakes, which: Array, frame: Frame) -> None:
        first, rules = self._first_hint, self._rules
        _paint(which, state, self._lens, frame.planes.reshape(len(which), -1))
        _describe(which, state, self._lens, self._moves, first > 0, frame.features, frame.moves)
        if self._with_hints:
            _write_parities(which, state.head, rules.grid, first, frame.features)
            foresight = Foresight(rules.grid, self._moves, rules.tail_is_solid, knows_order=True)
            write_hints(state, foresight, which, frame.features, first + PARITIES)
        if self._with_bearings:
            _write_bearings(which, state, self._lens, frame.features)


@kernel
def _write_parities(g: int, which: Array, heads: Array, grid: Grid, first: int, features: Array) -> None:
    if which[g, 0]:
        x, y = board.coordinates(grid, heads[g, 0])
        features[g, 0, first], features[g, 0, first + 1] = y % 2, x % 2


@kernel
def _write_bearings(g: int, which: Array, s: Snakes, lens: Lens, features: Array) -> None:
    """The last features: the heading; for each wall, its nearness and its distance's parity; the way to the tail."""
    if not which[g, 0]:
        return
    out, facing = features[g, 0, -BEARINGS:], s.heading[g, 0] if lens.radius else board.UP
    x, y = board.coordinates(lens.grid, s.head[g, 0])
    tail_x, tail_y = board.coordinates(lens.grid, s.tail[g, 0])
    for direction in range(4):
        room = room_to_wall(lens.grid, x, y, TURNED[facing, direction])
        out[direction] = direction == s.heading[g, 0]
        out[4 + direction], out[8 + direction] = 2 / (2 + room), 2 * (room % 2) - 1
    out[12], out[13] = bearing(tail_x - x, tail_y - y, facing)


@kernel
def _describe(
    g: int, which: Array, s: Snakes, lens: Lens, meanings: Array, with_features: bool, features: Array, moves: Array
) -> None:
    """The actions' meanings; and the basic features, followed by the share of the board that is filled."""
    if not which[g, 0]:
        return
    heading = s.heading[g, 0]
    for action in range(moves.shape[2]):
        moves[g, 0, action] = meanings[heading, action]
    if with_features:
        describe(s, g, 0, lens.grid, heading if lens.radius else board.UP, features[g, 0])
        features[g, 0, BASIC_FEATURES] = s.length[g, 0] / (lens.grid.width * lens.grid.height)


@kernel
def _paint(g: int, which: Array, s: Snakes, lens: Lens, images: Array) -> None:
    """`images` is (games, all of a game's planes, flat)."""
    if not which[g, 0]:
        return
    grid, edge, area, image = lens.grid, lens.border, lens.width * lens.height, images[g]
    wall = lens.channels.wall * area
    if lens.radius:
        window = turned_window(grid, s.head[g, 0], s.heading[g, 0], lens.radius)
    else:
        origin = board.cell_at(grid, -edge, -edge)
        window = Window(edge, edge + grid.height, edge, edge + grid.width, origin, grid.width + 2, 1)
    fill(image, 0, len(image), 0)
    if wall >= 0:
        fill(image, wall, wall + area, MARK)
    for row in range(window.top, window.bottom):
        if wall >= 0:
            fill(image, wall + row * lens.width + window.left, wall + row * lens.width + window.right, 0)
        for column in range(window.left, window.right):
            cell = window.origin + row * window.down + column * window.across
            if s.cells[g, cell] != board.EMPTY:
                _paint_cell(s, g, lens, cell, image, row * lens.width + column)


@rule
def _paint_cell(s: Snakes, g: int, lens: Lens, cell: int, image: Array, pixel: int) -> None:
    channels, area = lens.channels, lens.width * lens.height
    if s.cells[g, cell] == board.FOOD:
        image[channels.food * area + pixel] = MARK
        return
    clears, length = board.clears_in(s, g, cell), s.length[g, 0]
    image[channels.body * area + pixel] = MARK
    if channels.order >= 0:
        above, below = (MARK, clears) if lens.inverse_order else (MARK * clears, length)
        image[channels.order * area + pixel] = (above + below - 1) // below
    for channel, is_shown in (
        (channels.head, clears == length),
        (channels.neck, clears == length - 1),
        (channels.tail, clears == 1),
        (channels.tail_end, clears <= TAIL_END_CELLS),
    ):
        if channel >= 0 and is_shown:
            image[channel * area + pixel] = MARK
