"""The `board` and `egocentric` views of the official game."""

from typing import NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.official import areas, state
from gridarena.envs.official import grid as bits
from gridarena.envs.official.grid import OFF, Grid, X, Y
from gridarena.envs.official.rules import Rules, health_at, safe_step
from gridarena.envs.official.state import Board, head, segment, tail
from gridarena.envs.sim.kernels import fill, kernel, rule
from gridarena.envs.snakes import board
from gridarena.envs.snakes.board import FULL_HEALTH, TURNED, UP
from gridarena.envs.snakes.sight import MARK, bearing, room_to_wall, turned
from gridarena.envs.view import Frame, Inputs, View

# The last plane marks the wall in the egocentric view, and the seat's own head in the whole-board one.
SELF, RIVALS, DEADLY_HEADS, WEAKER_HEADS, FOOD, HAZARDS, LANDMARK = range(7)
PLANE_COUNT, FEATURES, TERRITORY_PER_ACTION = 7, 30, 15


class Sight(NamedTuple):
    radius: int  # of the egocentric crop; 0 for the whole board
    territory: bool
    meanings: Array  # [heading, action]: the direction


class OfficialView(View[Board]):
    def __init__(self, rules: Rules, radius: int, territory: bool) -> None:
        meanings = TURNED[:4, board.RELATIVE_MOVES] if radius else TURNED[[UP] * 4, :4]
        self._rules, self._sight = rules, Sight(radius, territory, np.ascontiguousarray(meanings))
        size, actions = (2 * radius + 1,) * 2 if radius else (rules.grid.height, rules.grid.width), meanings.shape[1]
        self.inputs = Inputs((PLANE_COUNT, *size), actions, FEATURES + territory * actions * TERRITORY_PER_ACTION)

    def observe(self, state: Board, which: Array, frame: Frame) -> None:
        _observe(areas.area_scratch(self._rules.grid), which, state, self._rules, self._sight, frame)


@kernel
def _observe(g: int, scratch: Array, which: Array, s: Board, rules: Rules, sight: Sight, frame: Frame) -> None:
    for seat in range(which.shape[1]):
        if not which[g, seat]:
            continue
        planes, features, moves = frame.planes[g, seat], frame.features[g, seat], frame.moves[g, seat]
        for plane in range(PLANE_COUNT):
            for row in range(planes.shape[1]):
                fill(planes[plane, row], 0, planes.shape[2], 0)
        fill(features, 0, len(features), 0)
        facing = s.heading[g, seat] if sight.radius else UP
        for action in range(len(moves)):
            moves[action] = sight.meanings[facing, action]
        if s.alive[g, seat]:
            _paint(s, g, seat, rules.grid, _Lens(sight.radius, head(s, g, seat), facing), planes)
            _describe(s, g, seat, rules, facing, features)
            if sight.territory:
                _describe_territory(s, g, seat, rules, moves, scratch, features[FEATURES:])


class _Lens(NamedTuple):
    radius: int
    centre: int
    facing: int


@rule
def _dab(grid: Grid, lens: _Lens, plane: Array, cell: int, shade: int) -> None:
    if not lens.radius:
        plane[grid.height - 1 - grid.cells[cell, Y], grid.cells[cell, X]] = shade
        return
    dx, dy = bits.way(grid, lens.centre, cell)
    right, ahead = turned(dx, -dy, lens.facing)
    if max(abs(right), abs(ahead)) <= lens.radius:
        plane[np.uint64(lens.radius - ahead), np.uint64(lens.radius + right)] = shade


@rule
def _paint(s: Board, g: int, seat: int, grid: Grid, lens: _Lens, planes: Array) -> None:
    for other in range(s.alive.shape[1]):
        if not s.alive[g, other]:
            continue
        for index in range(s.span[g, other]):  # the sooner a cell clears, the darker it is
            shade = min(MARK, 64 + 16 * (s.length[g, other] - index))
            _dab(grid, lens, planes[SELF if other == seat else RIVALS], segment(s, g, other, index), shade)
        if other != seat:
            plane = WEAKER_HEADS if s.length[g, other] < s.length[g, seat] else DEADLY_HEADS
            _dab(grid, lens, planes[plane], head(s, g, other), MARK)
    for index in range(bits.size_of(s.food[g])):
        _dab(grid, lens, planes[FOOD], bits.nth(s.food[g], index), MARK)
    most = 0
    for cell in range(np.uint64(len(grid.cells))):
        most |= s.hazards[g, cell]
    for cell in range(len(grid.cells) if most else 0):
        if s.hazards[g, cell]:
            _dab(grid, lens, planes[HAZARDS], cell, min(MARK, 128 * s.hazards[g, cell]))
    if lens.radius:
        _paint_wall(grid, lens, planes[LANDMARK])
    else:
        _dab(grid, lens, planes[LANDMARK], lens.centre, MARK)


@rule
def _paint_wall(grid: Grid, lens: _Lens, plane: Array) -> None:
    """As lines, which leave the plane sparse."""
    for side in range(4):
        gap = _room(grid, lens.centre, TURNED[lens.facing, side]) + 1
        line = lens.radius + gap * (board.DX[side] + board.DY[side])
        for along in range(len(plane) if gap <= lens.radius and not grid.wraps else 0):
            plane[(along, line) if board.DX[side] else (line, along)] = MARK


@rule
def _room(grid: Grid, cell: int, direction: int) -> int:
    x, y = grid.cells[cell, X], grid.height - 1 - grid.cells[cell, Y]
    return bits.MOST_SIDE if grid.wraps else room_to_wall(board.Grid(grid.width, grid.height), x, y, direction)


@rule
def _squashed(number: float, half: float) -> float:
    return number / (abs(number) + half)


@rule
def _point_to(grid: Grid, start: int, end: int, facing: int, out: Array) -> None:
    dx, dy = bits.way(grid, start, end)
    out[0], out[1] = bearing(dx, -dy, facing)


@rule
def _describe(s: Board, g: int, seat: int, rules: Rules, facing: int, out: Array) -> None:
    """What stands on the board, as seen from the seat's head and from the nearest rival's."""
    grid, here, rival, rivals = rules.grid, head(s, g, seat), seat, 0
    for other in range(s.alive.shape[1]):
        if other != seat and s.alive[g, other]:
            if not rivals or bits.distance(grid, here, head(s, g, other)) < bits.distance(
                grid, here, head(s, g, rival)
            ):
                rival = other
            rivals += 1
    _describe_snake(s, g, seat, grid, here, facing, out)
    out[10], out[11] = _squashed(rivals, 1), rules.hazard_damage / FULL_HEALTH
    if rivals:
        there, lead = head(s, g, rival), s.length[g, seat] - s.length[g, rival]
        _describe_snake(s, g, rival, grid, here, facing, out[12:])
        _point_to(grid, here, there, facing, out[22:])
        out[24], out[25] = turned(board.DX[s.heading[g, rival]], board.DY[s.heading[g, rival]], facing)
        out[26], out[27], out[28] = lead > 0, lead < 0, _squashed(lead, 3)
        out[29] = bits.distance(grid, here, there) % 2


@rule
def _describe_snake(s: Board, g: int, seat: int, grid: Grid, viewer: int, facing: int, out: Array) -> None:
    """Ten features: health, length, the way to its tail and from it to the nearest food, and to each wall."""
    here, nearest = head(s, g, seat), OFF
    for index in range(bits.size_of(s.food[g])):
        cell = bits.nth(s.food[g], index)
        if nearest == OFF or bits.distance(grid, here, cell) < bits.distance(grid, here, nearest):
            nearest = cell
    out[0], out[1] = s.health[g, seat] / FULL_HEALTH, _squashed(s.length[g, seat], 20)
    _point_to(grid, viewer, tail(s, g, seat), facing, out[2:])
    _point_to(grid, here, here if nearest == OFF else nearest, facing, out[4:])
    for side in range(4):
        out[6 + side] = 2 / (2 + _room(grid, here, TURNED[facing, side]))


@rule
def _describe_territory(s: Board, g: int, seat: int, rules: Rules, moves: Array, scratch: Array, all_: Array) -> None:
    """How the board would be divided after each action; zeros for one that is fatal."""
    length, rival_length, total, count = s.length[g, seat], max(1, state.longest_rival(s, g, seat)), 0.0, 0
    for action in range(len(moves)):
        cell = safe_step(s, g, seat, rules, moves[action])
        if cell == OFF:
            continue
        out, health = all_[action * TERRITORY_PER_ACTION :], health_at(s, g, seat, rules, cell)
        own, rivals = areas.divide(s, g, seat, rules, cell, areas.FAR, scratch)
        out[0], out[1] = 1, (own.cells - rivals.cells) / (own.cells + rivals.cells)
        out[2], out[3] = _squashed(own.cells, length), _squashed(rivals.cells, rival_length)
        out[4], out[5] = _squashed(own.food, 1), _squashed(rivals.food, 1)
        out[6], out[7] = 4 / (3 + own.food_distance), 4 / (3 + rivals.food_distance)
        out[8], out[9] = areas.head_on(s, g, seat, rules, cell)
        alone = own if own.cells > 2 * length and own.food else areas.room(s, g, seat, rules, cell, areas.FAR, scratch)
        out[10], out[11] = min(1, alone.cells / (2 * length)), min(1, alone.food_distance / health)
        out[12], out[13] = own.cells < length, 0 < rivals.cells < rival_length
        total, count = total + out[1], count + 1
    for action in range(len(moves)):
        out = all_[action * TERRITORY_PER_ACTION :]
        out[14] = out[0] * _squashed(out[1] - total / max(1, count), 0.1)
