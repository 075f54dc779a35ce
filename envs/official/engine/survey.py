"""Each snake's territory: the cells that it reaches before any other does.

All spread at once, a move at a time, while tails clear behind them. A tie goes to the longer snake, or to neither. A
snake can wait for a body to clear for as many moves as it has cells. A whole board is one vector.
"""

from typing import NamedTuple, Self

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.official import grid as bits
from gridarena.envs.official.engine.vectors import Vector, count, has_any, load, moved, store, stretched
from gridarena.envs.official.grid import ONE, ZERO, Grid
from gridarena.envs.official.rules import Rules
from gridarena.envs.official.state import Board, head, segment
from gridarena.envs.sim.kernels import rule, unsigned
from gridarena.envs.snakes.board import FULL_HEALTH

NARROW, WIDE = 4, 16  # words: up to 13x13, and any board
FAR = 64
INSIDE, RIM, HAZARDS, _PASSABLE, _FIRST_WORD, _LAST_WORD = range(6)  # of `Survey.sets`


class Survey(NamedTuple):
    sets: Array  # bitboards, like the next two, WIDE words each
    singles: Array  # of each cell alone
    areas: Array  # (seats,): each living snake's territory, with its head
    order: Array  # the living, longest first
    reached: Array  # (FAR + 1, seats): how many cells each has after so many moves
    to_food: Array  # (seats,): in moves, within its territory; FAR if there is none
    to_safety: Array  # (seats,): the same, to a cell that is no hazard

    @classmethod
    def blank(cls, grid: Grid, seats: int) -> Self:
        sets, singles = np.zeros((6, WIDE), np.uint64), np.zeros((len(grid.cells), WIDE), np.uint64)
        words, cells = len(grid.inside), np.arange(len(grid.cells))
        on_rim = np.flatnonzero((grid.cells[:, :4] == bits.OFF).any(axis=1))
        sets[INSIDE, :words], sets[RIM, :words] = grid.inside, grid.bitboard(grid.points_at(on_rim))
        sets[_FIRST_WORD, 0] = sets[_LAST_WORD, words - 1] = ~ZERO
        singles[cells, cells // 64] = ONE << (cells % 64).astype(np.uint64)
        order, to_food, to_safety = np.zeros((3, seats), np.int64)
        areas, reached = np.zeros((seats, WIDE), np.uint64), np.zeros((FAR + 1, seats), np.int64)
        return cls(sets, singles, areas, order, reached, to_food, to_safety)


@rule
def note_hazards(s: Board, g: int, rules: Rules, survey: Survey) -> None:
    """Before any survey of this position, or of one that follows from it."""
    for word in range(WIDE):
        survey.sets[HAZARDS, word], survey.sets[_PASSABLE, word] = ZERO, survey.sets[INSIDE, word]
    for cell in range(len(rules.grid.cells)):
        damage = rules.hazard_damage * s.hazards[g, cell]
        if damage > 0:
            bits.add(survey.sets[HAZARDS], cell)
            if damage >= FULL_HEALTH - 1 and not bits.has(s.food[g], cell):
                bits.remove(survey.sets[_PASSABLE], cell)


@rule
def spread(s: Board, g: int, rules: Rules, survey: Survey, inside: Vector) -> tuple[int, int]:
    """Fill the survey. Returns how many snakes live, and the last of the moves in `reached`."""
    living = _line_up(s, g, survey)
    passable, hazards = load(survey.sets[_PASSABLE], inside), load(survey.sets[HAZARDS], inside)
    free, food = passable & ~stretched(s.bodies[g], inside), stretched(s.food[g], inside)
    longest, has_hazards = 0 if rules.constricts else s.length[g, survey.order[0]], has_any(hazards)
    for place in range(living):
        seat = unsigned(survey.order[unsigned(place)])
        store(survey.areas[seat], load(survey.singles[unsigned(head(s, g, seat))], inside))
        survey.to_food[seat] = survey.to_safety[seat] = 0
    move, goes_on = 0, True
    while goes_on and move <= FAR:
        for place in range(living if move < longest else 0):
            seat = unsigned(survey.order[unsigned(place)])
            index = s.length[g, seat] - 1 - move
            if 0 < index < s.span[g, seat]:
                free |= load(survey.singles[unsigned(segment(s, g, seat, index))], inside) & passable
        taken, most, first_equal = inside & ZERO, 0, 0
        for place in range(living):
            seat = unsigned(survey.order[unsigned(place)])
            area = load(survey.areas[seat], inside)
            survey.reached[unsigned(move), seat] = cells = count(area) - 1
            survey.to_food[seat] += not has_any(area & food)
            if has_hazards:
                survey.to_safety[seat] += not has_any(area & ~hazards)
            if s.length[g, seat] != s.length[g, unsigned(survey.order[unsigned(first_equal)])]:
                first_equal = place
            if cells >= move:
                near = _widened(rules.grid, survey, survey.areas[seat], area) & free
                store(survey.areas[seat], area | near & ~taken)
                for equal in range(first_equal, place):
                    theirs = survey.areas[unsigned(survey.order[unsigned(equal)])]
                    store(theirs, load(theirs, inside) & ~near)
                taken, most = taken | near, max(most, cells)
        free &= ~taken
        move += 1
        goes_on = has_any(taken) or (move + 1 < longest and most >= move)
    for place in range(living):
        seat = unsigned(survey.order[unsigned(place)])
        survey.to_food[seat] = survey.to_food[seat] if survey.to_food[seat] < move else FAR
        survey.to_safety[seat] = survey.to_safety[seat] if survey.to_safety[seat] < move else FAR
    return living, move - 1


@rule
def _line_up(s: Board, g: int, survey: Survey) -> int:
    living = 0
    for seat in range(s.alive.shape[1]):
        if s.alive[g, seat]:
            place = living
            while place > 0 and s.length[g, unsigned(survey.order[unsigned(place - 1)])] < s.length[g, seat]:
                survey.order[unsigned(place)] = survey.order[unsigned(place - 1)]
                place -= 1
            survey.order[unsigned(place)] = seat
            living += 1
    return living


@rule
def _widened(grid: Grid, survey: Survey, words: Array, area: Vector) -> Vector:
    """The neighbours of an area, which is also given in memory. Bits that are no cell may be set too."""
    width = np.uint64(grid.width)
    row, top, right_edge = (ONE << width) - ONE, (grid.rows_in_a_word - 1) * grid.width, grid.left_edge << (width - ONE)
    near = (area & ~right_edge) << 1 | (area & ~grid.left_edge) >> 1 | area << width | area >> width
    near |= moved(area, 1) >> top | (moved(area, -1) & row) << top
    if grid.wraps:
        last = len(grid.inside) - 1
        last_row = np.uint64((grid.height - 1 - last * grid.rows_in_a_word) * grid.width)
        near |= (area & right_edge) >> (width - ONE) | (area & grid.left_edge) << (width - ONE)
        near |= load(survey.sets[_FIRST_WORD], area) & words[last] >> last_row
        near |= load(survey.sets[_LAST_WORD], area) & (words[0] & row) << last_row
    return near
