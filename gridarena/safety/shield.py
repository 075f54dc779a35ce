"""A shield that keeps the probability of any collision in an episode within a bound, whatever the policy does.

Let b(s) be an upper bound on the least probability of ever colliding from s, and Q(s, a) its expectation after
move a. An episode starts with a budget q equal to the bound. A move is allowed if Q(s, a) <= q, and on reaching
s' the budget becomes min(1, b(s') + q - Q(s, a)). Its expectation never rises and it is 1 on a collision, so the
probability of a collision is at most the bound.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.exact import ExactModel
from gridarena.envs.game import Game
from gridarena.envs.sim.kernels import kernel, rule
from gridarena.envs.source import Source
from gridarena.envs.state import RUNNING, State
from gridarena.errors import InputError
from gridarena.options import Options, Share
from gridarena.safety.risk import least_risk


class _Bound(Options):
    bound: Share


def exact_model_of(source: Source, needed_for: str) -> ExactModel:
    model = source.exact_model() if isinstance(source, Game) else None
    if model is None:
        raise InputError(f"{needed_for} needs a game with an exact model, such as Pacman, and {source.name} has none")
    return model


def require_attainable(bound: float, least: float) -> None:
    if bound < least:
        shown = math.ceil(least * 1e6) / 1e6  # rounded up, so that the number shown is accepted
        raise InputError(f"safety.bound: got {bound}, but from this start the least that can be met is {shown}")


class Guard(NamedTuple):
    """What the shield keeps for each game. The first two last from turn to turn."""

    budget: Array
    interventions: Array  # the turns on which it has ruled a move out
    before: Array  # the model's state
    after: Array
    running: Array  # before the step
    moves: Array  # (games, 1): those that are carried out

    @classmethod
    def blank(cls, games: int) -> Self:
        counts, before, after = (np.zeros(games, np.int64) for _ in range(3))
        return cls(np.zeros(games), counts, before, after, np.zeros(games, np.bool_), np.zeros((games, 1), np.int64))


class Shield:
    """Its methods take the state of a game with one seat, and the `Guard` of the same games."""

    def __init__(self, model: ExactModel, bound: Any) -> None:
        self.model, self.bound = model, _Bound.parse({"bound": bound}, "safety").bound
        self._floor = least_risk(model).upper
        self._risks = np.stack([matrix @ self._floor for matrix in model.transitions], axis=1).clip(max=1)
        self.check_start(model.start, self.bound)

    def check_start(self, state: int, budget: float) -> None:
        require_attainable(budget, self._floor[state])

    def reset(self, guard: Guard, which: Array) -> None:
        _reset(which, guard, self.bound)

    def mask(self, state: State, guard: Guard, allowed: Array) -> None:
        """Fill `allowed`, (games, 1, moves)."""
        self.model.write_numbers(state, guard.before)
        _mask(allowed, guard, self._risks)

    def before_step(self, state: State, guard: Guard, moves: Array, enforced: bool = True) -> Array:
        """The moves to carry out, with the safest in the place of each that is not allowed."""
        self.model.write_numbers(state, guard.before)
        _enforce(moves, state.status, guard, self._risks, enforced)
        return guard.moves

    def after_step(self, state: State, guard: Guard) -> None:
        self.model.write_numbers(state, guard.after)
        _carry(guard.running, guard, self._risks, self._floor)

    def carry(self, states: Array, budgets: Array, moves: Array, reached: Array) -> Array:
        """The budgets after moves between states of the model, with no game."""
        guard = Guard.blank(len(states))
        guard.budget[:], guard.before[:], guard.moves[:, 0], guard.after[:] = budgets, states, moves, reached
        _carry(np.ones_like(guard.running), guard, self._risks, self._floor)
        return guard.budget


@kernel
def _reset(g: int, which: Array, guard: Guard, bound: float) -> None:
    if which[g]:
        guard.budget[g], guard.interventions[g] = bound, 0


@rule
def _safest(risks: Array) -> int:
    safest = 0
    for move in range(len(risks)):
        if risks[move] < risks[safest]:
            safest = move
    return safest


@rule
def _limit(risks: Array, budget: float) -> float:
    """The most risk that a move may have. The safest is always allowed: only a terminal state's exceeds the budget."""
    return float(max(budget, risks[_safest(risks)]))


@kernel
def _mask(g: int, allowed: Array, guard: Guard, risks: Array) -> None:
    here = risks[guard.before[g]]
    limit = _limit(here, guard.budget[g])
    for move in range(len(here)):
        allowed[g, 0, move] = here[move] <= limit


@kernel
def _enforce(g: int, moves: Array, status: Array, guard: Guard, risks: Array, enforced: bool) -> None:
    guard.running[g], guard.moves[g, 0] = status[g] == RUNNING, moves[g, 0]
    if enforced and guard.running[g]:
        here, is_restricted = risks[guard.before[g]], False
        limit = _limit(here, guard.budget[g])
        for move in range(len(here)):
            is_restricted |= here[move] > limit
        guard.interventions[g] += is_restricted
        if here[moves[g, 0]] > limit:
            guard.moves[g, 0] = _safest(here)


@kernel
def _carry(g: int, running: Array, guard: Guard, risks: Array, floor: Array) -> None:
    if running[g]:
        slack = guard.budget[g] - risks[guard.before[g], guard.moves[g, 0]]  # below 0 only if it was not enforced
        guard.budget[g] = min(1.0, floor[guard.after[g]] + max(0.0, slack))
