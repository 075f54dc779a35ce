"""What the engine's network is shown of a position. None of it changes when the board is turned or mirrored."""

from typing import NamedTuple, Self

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.official import grid as bits
from gridarena.envs.official.engine.survey import HAZARDS, RIM, Survey
from gridarena.envs.official.engine.vectors import Vector, count, load, stretched
from gridarena.envs.official.grid import Grid, X, Y
from gridarena.envs.official.rules import Rules
from gridarena.envs.official.state import Board, head, longest_rival, tail
from gridarena.envs.sim.kernels import rule, unsigned
from gridarena.envs.snakes.board import FULL_HEALTH

SNAKES, PER_SNAKE = 4, 28  # the seat's own, and then the nearest rivals
NUMBERS = SNAKES * PER_SNAKE
# How far a territory has grown after each of these moves, with about the most that it can have
GROWTH_MOVES, GROWTH_SCALES = (1, 2, 3, 5, 8, 12), (1 / 3, 1 / 7, 1 / 12, 1 / 25, 1 / 40, 1 / 55)

# Each mark is one of a kind's rows: the places of the two heads, the way between them, and the lead in length.
MOST_TO_EDGE, MOST_APART, MOST_LEAD = 5, 7, 8
_PLACES, _WAYS = (MOST_TO_EDGE + 1) * (MOST_TO_EDGE + 2) // 2, (MOST_APART + 1) * (MOST_APART + 2) // 2
_THEIR_PLACE, _WAY, _LEAD, ROWS = np.cumsum([_PLACES, _PLACES, 3 * _WAYS, 2 * (2 * MOST_LEAD + 1)]).tolist()
MARKS = 4


class Features(NamedTuple):
    numbers: Array
    marks: Array
    snakes: Array  # the seats, nearest first

    @classmethod
    def blank(cls, seats: int) -> Self:
        return cls(np.zeros(NUMBERS, np.float32), np.zeros(MARKS, np.uint64), np.zeros(seats, np.int64))


@rule
def describe(
    s: Board, g: int, seat: int, rules: Rules, survey: Survey, living: int, moves: int, inside: Vector, out: Features
) -> int:
    """Returns how many of the `numbers` it has written. The others are of absent rivals, and stand for 0."""
    grid, here = rules.grid, head(s, g, seat)
    for place in range(living):  # each distance takes its seat along, in its low bits
        other, index = survey.order[unsigned(place)], place
        entry = bits.distance(grid, here, head(s, g, other)) << 8 | place << 4 | other
        while index > 0 and out.snakes[unsigned(index - 1)] > entry:
            out.snakes[unsigned(index)] = out.snakes[unsigned(index - 1)]
            index -= 1
        out.snakes[unsigned(index)] = entry
    shown = min(living, SNAKES)
    for place in range(shown):
        entry, numbers = out.snakes[unsigned(place)], out.numbers[unsigned(place * PER_SNAKE) :]
        other = unsigned(entry & 15)
        _describe_snake(s, g, other, grid, survey, moves, inside, numbers)
        lead = s.length[g, seat] - (s.length[g, other] if place else longest_rival(s, g, seat))
        numbers[26], numbers[27] = np.float32(lead) / np.float32(abs(lead) + 3), (entry >> 8) * 0.1
    out.numbers[27] = count(load(survey.sets[HAZARDS], inside)) * 0.01
    _mark(s, g, seat, out.snakes[unsigned(min(1, living - 1))] & 15, grid, out.marks)
    return shown * PER_SNAKE


@rule
def _describe_snake(
    s: Board, g: int, seat: int, grid: Grid, survey: Survey, moves: int, inside: Vector, out: Array
) -> None:
    area, hazards = load(survey.areas[seat], inside), load(survey.sets[HAZARDS], inside)
    food, cells = area & stretched(s.food[g], inside), np.float32(survey.reached[unsigned(moves), seat])
    health, length = np.float32(s.health[g, seat]), np.float32(s.length[g, seat])
    to_food, to_safety = survey.to_food[seat], survey.to_safety[seat]
    out[0], out[1], out[2] = s.length[g, seat] > s.span[g, seat], health * (1 / FULL_HEALTH), 10 / (10 + health)
    out[3], out[4] = length * (1 / 30), cells * (1 / 60)
    out[5], out[6], out[7] = min(1, cells / length), min(1, cells / length * (1 / 3)), 8 / (8 + cells)
    for index in range(len(GROWTH_MOVES)):
        out[8 + index] = survey.reached[unsigned(min(moves, GROWTH_MOVES[index])), seat] * GROWTH_SCALES[index]
    out[14] = count(area & ~stretched(s.bodies[g], inside)) * (1 / 60)
    out[15], out[16] = count(area & load(survey.sets[RIM], inside)) * (1 / 20), count(area & hazards) * (1 / 60)
    out[17], out[18] = min(6, count(food)) * 0.5, min(6, count(food & hazards)) * 0.5
    out[19], out[20], out[21] = 4 / (3 + to_food), min(20, to_food) * 0.05, max(0, 1 - health / (min(to_food, 24) + 3))
    out[22], out[23] = to_safety > 0, min(8, to_safety) * 0.25
    end = tail(s, g, seat)
    out[24], out[25] = bits.has(survey.areas[seat], end), bits.distance(grid, head(s, g, seat), end) * 0.1


@rule
def _mark(s: Board, g: int, seat: int, rival: int, grid: Grid, marks: Array) -> None:
    here, there, lead = head(s, g, seat), head(s, g, rival), s.length[g, seat] - s.length[g, rival]
    dx, dy = bits.way(grid, here, there)
    marks[0], marks[1] = _place(grid, here), _THEIR_PLACE + _place(grid, there)
    marks[2] = _WAY + 3 * _unordered(abs(dx), abs(dy), MOST_APART) + np.sign(lead) + 1
    marks[3] = _LEAD + 2 * (max(-MOST_LEAD, min(MOST_LEAD, lead)) + MOST_LEAD) + (dx + dy & 1)


@rule
def _place(grid: Grid, cell: int) -> int:
    x, y = grid.cells[unsigned(cell), X], grid.cells[unsigned(cell), Y]
    return 0 if grid.wraps else _unordered(min(x, grid.width - 1 - x), min(y, grid.height - 1 - y), MOST_TO_EDGE)


@rule
def _unordered(first: int, second: int, most: int) -> int:
    """The number of a pair whose order does not matter."""
    larger = min(most, max(first, second))
    return (larger * (larger + 1) >> 1) + min(most, min(first, second))
