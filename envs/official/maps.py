"""What the official game leaves to chance: the start, new food, and the royale's hazards."""

import itertools
from typing import NamedTuple, Self

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.official import grid as bits
from gridarena.envs.official import state
from gridarena.envs.official.grid import OFF, Grid, Point, X, Y
from gridarena.envs.official.state import Board, head
from gridarena.envs.sim import rng
from gridarena.envs.sim.kernels import fill, kernel, rule
from gridarena.envs.snakes.board import FULL_HEALTH, UP

START_LENGTH = 3


class Map(NamedTuple):
    minimum_food: int
    food_chance: float
    shrink_every: int  # 0 for never


class Start(NamedTuple):
    places: Array  # (layouts, seats, words): one layout is drawn, and then for each seat an unused cell of its set
    food_near: Array  # (bits, words): a snake on that cell gets one food among these
    centre_food: int  # a cell, or OFF
    scattered_food: int

    @classmethod
    def of(cls, grid: Grid, seats: int, has_food: bool) -> Self:
        places = np.array([[grid.bitboard(each) for each in layout] for layout in _start_layouts(grid, seats)])
        near, side = np.zeros((len(grid.cells), len(grid.inside)), np.uint64), _side(grid)
        if not has_food or side < 7:
            return cls(places, near, OFF, seats * has_food)
        for point in grid.points_in(np.bitwise_or.reduce(places, axis=(0, 1))) if seats <= 4 or side >= 11 else ():
            near[grid.cell(point)] = grid.bitboard(_outward_diagonals(grid, point))
        return cls(places, near, grid.cell(_centre(grid)), 0)


def room_to_start(grid: Grid, seats: int) -> int:
    places = set(itertools.chain(*_start_layouts(grid, seats)[0]))
    return min(len(places), 8) if 0 < _side(grid) < 7 else len(places)


def _start_layouts(grid: Grid, seats: int) -> list[list[list[Point]]]:
    """For each layout and seat, the cells on which it may start."""
    side = _side(grid)
    if side >= 7 and seats <= 8:
        middle, far = (side - 1) // 2, side - 2
        groups = [[(1, 1), (1, far), (far, 1), (far, far)], [(1, middle), (middle, 1), (middle, far), (far, middle)]]
        return [[groups[(first + seat // 4) % 2] for seat in range(seats)] for first in range(2)]
    if side >= 11:
        near = [side // 2 // 3, side // 2 - side // 2 // 3]
        halves = near, [side - 1 - each for each in near]
        quadrants = [list(itertools.product(xs, ys)) for ys in halves for xs in halves]
        return [[quadrants[(first + seat) % 4] for seat in range(seats)] for first in range(4)]
    return [[[point for point in grid.points() if sum(point) % 2 == 0 and point != _centre(grid)]] * seats]


def _side(grid: Grid) -> int:
    """0 if it is no square."""
    return grid.width * (grid.width == grid.height)


def _centre(grid: Grid) -> Point:
    return (grid.width - 1) // 2, (grid.height - 1) // 2


def _outward_diagonals(grid: Grid, snake: Point) -> list[Point]:
    centre, corners = _centre(grid), set(itertools.product((0, grid.width - 1), (0, grid.height - 1)))
    return [
        food
        for food in ((snake[0] + dx, snake[1] + dy) for dx in (-1, 1) for dy in (-1, 1))
        if grid.holds(food) and food != centre and food not in corners
        if any(min(ends) < between < max(ends) for between, *ends in zip(snake, food, centre, strict=True))
    ]


@kernel
def reset(g: int, scratch: Array, which: Array, s: Board, grid: Grid, start: Start) -> None:
    """`scratch` is a bitboard."""
    if not which[g]:
        return
    s.turn[g], layout = 0, start.places[rng.below(s.rng, g, len(start.places))]
    fill(s.food[g], 0, len(scratch), 0)
    fill(s.bodies[g], 0, len(scratch), 0)
    fill(s.hazards[g], 0, s.hazards.shape[1], 0)
    for seat in range(len(layout)):
        _unused(s, g, layout[seat], scratch)
        s.trail[g, seat, 0] = cell = _draw(s, g, scratch)
        bits.add(s.bodies[g], cell)
        s.alive[g, seat], s.fate[g, seat], s.killer[g, seat] = True, state.ALIVE, state.NOBODY
        s.health[g, seat], s.length[g, seat], s.span[g, seat] = FULL_HEALTH, START_LENGTH, 1
        s.heading[g, seat], s.moved_on[g, seat] = UP, 0
    for seat in range(len(layout)):
        _unused(s, g, start.food_near[head(s, g, seat)], scratch)
        _drop_food(s, g, scratch, 1)
    if start.centre_food != OFF:
        bits.add(s.food[g], start.centre_food)
    _scatter_food(s, g, grid, start.scattered_food, scratch)


@rule
def follow_turn(s: Board, g: int, grid: Grid, map_: Map, scratch: Array) -> None:
    if map_.shrink_every and s.turn[g] % map_.shrink_every == 0:
        _shrink(s, g, grid)
    lacking = map_.minimum_food - bits.size_of(s.food[g])
    if lacking > 0 or rng.uniform(s.rng, g) < map_.food_chance:
        _scatter_food(s, g, grid, max(1, lacking), scratch)


@rule
def _scatter_food(s: Board, g: int, grid: Grid, count: int, eligible: Array) -> None:
    _unused(s, g, grid.inside, eligible)
    for seat in range(s.alive.shape[1]):
        for direction in range(4 * s.alive[g, seat]):
            here = grid.cells[head(s, g, seat)]
            near = here[direction]
            if near != OFF and abs(grid.cells[near, X] - here[X]) + abs(grid.cells[near, Y] - here[Y]) == 1:
                bits.remove(eligible, near)  # but not across a wrapped edge
    _drop_food(s, g, eligible, count)


@rule
def _drop_food(s: Board, g: int, eligible: Array, count: int) -> None:
    for _ in range(min(count, bits.size_of(eligible))):
        cell = _draw(s, g, eligible)
        bits.add(s.food[g], cell)
        bits.remove(eligible, cell)


@rule
def _unused(s: Board, g: int, among: Array, out: Array) -> None:
    for word in range(len(out)):
        out[word] = among[word] & ~s.bodies[g, word] & ~s.food[g, word]


@rule
def _draw(s: Board, g: int, among: Array) -> int:
    return bits.nth(among, rng.below(s.rng, g, bits.size_of(among)))


@rule
def _shrink(s: Board, g: int, grid: Grid) -> None:
    """One side of the rectangle around the safe cells becomes hazard."""
    side = rng.below(s.rng, g, 4)
    axis, sign, farthest = X + side // 2, 1 - 2 * (side % 2), -bits.MOST_SIDE
    for cell in range(len(grid.cells)):
        if bits.has(grid.inside, cell) and not s.hazards[g, cell]:
            farthest = max(farthest, sign * grid.cells[cell, axis])
    for cell in range(len(grid.cells)):
        if bits.has(grid.inside, cell) and sign * grid.cells[cell, axis] == farthest:
            s.hazards[g, cell] = max(1, s.hazards[g, cell])
