"""What Battlesnake adds to the shared views, and its `colors` view."""

from typing import Any

import numpy as np
from gymnasium import spaces

from gridarena.arrays import Array
from gridarena.envs.battlesnake.rules import MOVE_COUNT
from gridarena.envs.sim.kernels import kernel
from gridarena.envs.snakes import board
from gridarena.envs.snakes.board import FULL_HEALTH, Grid, Snakes
from gridarena.envs.snakes.search import Movement
from gridarena.envs.snakes.views import SHARED_FEATURES, Sight, SnakesView
from gridarena.envs.view import Frame, Inputs, View


class PlanesView(SnakesView):
    def __init__(self, sight: Sight, team_size: int, territory: Movement | None, three_actions: bool) -> None:
        """With `three_actions` there are only forward, left and right.

        Of the usual five actions, three go forward. An entropy bonus then favours that move, and the likeliest action
        need not be the likeliest move.
        """
        actions = board.RELATIVE_MOVES.tolist() if three_actions else range(MOVE_COUNT)
        super().__init__(sight, actions, own_features=3, territory=territory)
        self._team_size = team_size

    def annotate(self, state: Snakes, which: Array, frame: Frame) -> None:
        _annotate(which, state.alive, state.hunger, self._team_size, frame.features)


@kernel
def _annotate(g: int, which: Array, alive: Array, hunger: Array, team_size: int, features: Array) -> None:
    """The features: health, and the shares of teammates and of opponents that are alive."""
    seats, living = alive.shape[1], 0
    for seat in range(seats):
        living += alive[g, seat]
    for first in range(0, seats, team_size):
        ours = 0
        for seat in range(first, first + team_size):
            ours += alive[g, seat]
        for seat in range(first, first + team_size):
            if which[g, seat]:
                features[g, seat, SHARED_FEATURES] = 1 - hunger[g, seat] / FULL_HEALTH
                features[g, seat, SHARED_FEATURES + 1] = (ours - alive[g, seat]) / max(1, team_size - 1)
                features[g, seat, SHARED_FEATURES + 2] = (living - ours) / max(1, seats - team_size)


class ColorsView(View[Snakes]):
    """The same board for every seat. The features are the seat's number, one-hot."""

    def __init__(self, grid: Grid, seats: int, head_color: bool) -> None:
        colors = 2 + seats * (1 + head_color)
        self.inputs = Inputs((grid.width * grid.height,), MOVE_COUNT, seats, "int16", categories=colors)
        self._grid, self._head_color = grid, head_color

    def observe(self, state: Snakes, which: Array, frame: Frame) -> None:
        _paint_colors(which, state, self._grid, self._head_color, frame.planes, frame.features)

    def space(self) -> spaces.Space[Any]:
        return spaces.MultiDiscrete(np.full(self.inputs.shape, self.inputs.categories))

    def to_observation(self, planes: Array) -> Array:
        return planes.astype(np.int64)


@kernel
def _paint_colors(
    g: int, which: Array, s: Snakes, grid: Grid, head_color: bool, planes: Array, features: Array
) -> None:
    for seat in range(which.shape[1]):
        features[g, seat, seat] = 1
        for x in range(grid.width * which[g, seat]):
            for y in range(grid.height):
                cell = board.cell_at(grid, x, y)
                holds = s.cells[g, cell]
                if holds < 0:
                    color = int(holds == board.FOOD)
                elif head_color:
                    color = 2 + 2 * holds + (cell == s.head[g, holds])
                else:
                    color = 2 + holds
                planes[g, seat, x * grid.height + y] = color
