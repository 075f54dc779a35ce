"""What Battlesnake adds to the shared views, and its `colors` view."""

import dataclasses
from typing import Any

import numpy as np
from gymnasium import spaces

from gridarena.envs.battlesnake.rules import MOVE_COUNT
from gridarena.envs.jit import Array, lean_kernel
from gridarena.envs.snakes import board
from gridarena.envs.snakes.board import FULL_HEALTH, Grid, Snakes
from gridarena.envs.snakes.search import Habits
from gridarena.envs.snakes.views import LEAST_BADGE, SHARED_FEATURES, Sight, SnakesView
from gridarena.envs.view import Frame, Inputs, View


class PlanesView(SnakesView):
    """A snake's badge is LEAST_BADGE plus its health."""

    def __init__(self, sight: Sight, team_size: int, territory: Habits | None) -> None:
        super().__init__(sight, MOVE_COUNT, own_features=3, territory=territory)
        self._team_size = team_size

    def annotate(self, state: Snakes, which: Array, features: Array, badges: Array) -> None:
        _annotate(state.alive, state.hunger, self._team_size, which, features, badges)


@lean_kernel
def _annotate(alive: Array, hunger: Array, team_size: int, which: Array, features: Array, badges: Array) -> None:
    """The features: health, and the shares of teammates and of opponents that are alive."""
    games, seats = alive.shape
    for g in range(games):
        if not which[g].any():
            continue
        living = 0
        for seat in range(seats):
            living += alive[g, seat]
        for first in range(0, seats, team_size):
            ours = 0
            for seat in range(first, first + team_size):
                ours += alive[g, seat]
            for seat in range(first, first + team_size):
                badges[g, seat] = LEAST_BADGE + FULL_HEALTH - hunger[g, seat]
                features[g, seat, SHARED_FEATURES] = 1 - hunger[g, seat] / FULL_HEALTH
                features[g, seat, SHARED_FEATURES + 1] = (ours - alive[g, seat]) / max(1, team_size - 1)
                features[g, seat, SHARED_FEATURES + 2] = (living - ours) / max(1, seats - team_size)


class ThreeActions(View[Snakes]):
    """An egocentric view with only forward, left and right.

    Of the usual five actions, three go forward. An entropy bonus then favours that move, and the likeliest action
    need not be the likeliest move.
    """

    def __init__(self, inner: PlanesView) -> None:
        self._inner, self.inputs = inner, dataclasses.replace(inner.inputs, actions=3)

    def observe(self, state: Snakes, which: Array, frame: Frame) -> None:
        moves = np.empty((*which.shape, MOVE_COUNT), np.int64)
        self._inner.observe(state, which, frame._replace(moves=moves))
        frame.moves[which] = moves[which][:, board.RELATIVE_MOVES]


class ColorsView(View[Snakes]):
    """The same board for every seat. The features are the seat's number, one-hot."""

    def __init__(self, grid: Grid, seats: int, head_color: bool) -> None:
        colors = 2 + seats * (1 + head_color)
        self.inputs = Inputs((grid.width * grid.height,), MOVE_COUNT, seats, "int16", categories=colors)
        self._grid, self._head_color = grid, head_color

    def observe(self, state: Snakes, which: Array, frame: Frame) -> None:
        _paint_colors(
            state.cells,
            state.head,
            self._grid.width,
            self._grid.height,
            self._head_color,
            which,
            frame.planes,
            frame.features,
        )

    def space(self) -> spaces.Space[Any]:
        return spaces.MultiDiscrete(np.full(self.inputs.shape, self.inputs.categories))

    def to_observation(self, planes: Array) -> Array:
        return planes.astype(np.int64)


@lean_kernel
def _paint_colors(
    cells: Array, heads: Array, width: int, height: int, head_color: bool, which: Array, planes: Array, features: Array
) -> None:
    for g in range(which.shape[0]):
        for x in range(width if which[g].any() else 0):
            for y in range(height):
                cell = board.cell_at(Grid(width, height), x, y)
                holds = cells[g, cell]
                if holds < 0:
                    color = int(holds == board.FOOD)
                elif head_color:
                    color = 2 + 2 * holds + (cell == heads[g, holds])
                else:
                    color = 2 + holds
                planes[g, :, x * height + y] = color
        for seat in range(which.shape[1]):
            features[g, seat, seat] = 1
