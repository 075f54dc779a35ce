"""A position's value for a seat, by either evaluation, and the view through which a network learns one."""

from typing import NamedTuple, Self

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.official.engine.by_hand import judge_by_hand
from gridarena.envs.official.engine.features import NUMBERS, ROWS, Features, describe
from gridarena.envs.official.engine.network import FIRST, SECOND, Network, forward
from gridarena.envs.official.engine.survey import INSIDE, NARROW, WIDE, Survey, note_hazards, spread
from gridarena.envs.official.engine.vectors import Vector, load
from gridarena.envs.official.grid import Grid
from gridarena.envs.official.rules import Rules
from gridarena.envs.official.state import Board
from gridarena.envs.sim.kernels import fill, on_cpu, rule
from gridarena.envs.view import Frame, Inputs, View


class Desk(NamedTuple):
    """The room that one thread needs to judge positions."""

    survey: Survey
    features: Features
    hidden: Array

    @classmethod
    def blank(cls, grid: Grid, seats: int) -> Self:
        return cls(Survey.blank(grid, seats), Features.blank(seats), np.zeros(FIRST, np.float32))


@rule
def evaluate(s: Board, g: int, seat: int, rules: Rules, network: Network, desk: Desk) -> float:
    """A logit, for a seat that lives. The desk's survey has noted the hazards."""
    inside = desk.survey.sets[INSIDE]
    if len(rules.grid.inside) <= NARROW:
        return _evaluate(s, g, seat, rules, network, desk, load(inside, NARROW))
    return _evaluate(s, g, seat, rules, network, desk, load(inside, WIDE))


@rule
def _evaluate(s: Board, g: int, seat: int, rules: Rules, network: Network, desk: Desk, inside: Vector) -> float:
    living, moves = spread(s, g, rules, desk.survey, inside)
    if not network.is_there:
        return judge_by_hand(s, g, seat, rules, desk.survey, living, moves, inside)
    numbers = describe(s, g, seat, rules, desk.survey, living, moves, inside, desk.features)
    return forward(network, desk.features, numbers, desk.hidden)


class EngineView(View[Board]):
    """It tells no direction from another, and so serves only to judge a position."""

    inputs = Inputs((ROWS,), 4, NUMBERS, high=1.0)
    widths_in_search = FIRST, SECOND

    def __init__(self, rules: Rules) -> None:
        self._rules = rules

    def observe(self, state: Board, which: Array, frame: Frame) -> None:
        _observe(which, state, self._rules, Desk.blank(self._rules.grid, which.shape[1]), frame)


@on_cpu
def _observe(which: Array, s: Board, rules: Rules, desk: Desk, frame: Frame) -> None:
    inside, found = load(desk.survey.sets[INSIDE], WIDE), desk.features
    for g, seat in zip(*np.nonzero(which)):  # noqa: B905 (Numba's has no such option)
        fill(frame.planes[g, seat], 0, ROWS, 0)
        fill(frame.features[g, seat], 0, NUMBERS, 0)
        if s.alive[g, seat]:
            note_hazards(s, g, rules, desk.survey)
            living, moves = spread(s, g, rules, desk.survey, inside)
            for index in range(describe(s, g, seat, rules, desk.survey, living, moves, inside, found)):
                frame.features[g, seat, index] = found.numbers[index]
            for mark in found.marks:
                frame.planes[g, seat, mark] = 1
