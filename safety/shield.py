"""A shield that keeps the probability of any collision in an episode within a bound, whatever the policy does.

Let b(s) be an upper bound on the least probability of ever colliding from s, and Q(s, a) its expectation after
move a. An episode starts with a budget q equal to the bound. A move is allowed if Q(s, a) <= q, and on reaching
s' the budget becomes min(1, b(s') + q - Q(s, a)). Its expectation never rises and it is 1 on a collision, so the
probability of a collision is at most the bound.
"""

import math
from typing import Any

import numpy as np

from gridarena.envs.batch import Source
from gridarena.envs.errors import InputError
from gridarena.envs.exact import ExactModel
from gridarena.envs.game import Game
from gridarena.envs.jit import Array, kernel
from gridarena.envs.options import Options, Share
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


class Shield:
    """Its methods take arrays with an entry for each game."""

    def __init__(self, model: ExactModel, bound: Any) -> None:
        self.model, self.bound = model, _Bound.parse({"bound": bound}, "safety").bound
        self._floor = least_risk(model).upper
        self._risks = np.stack([matrix @ self._floor for matrix in model.transitions], axis=1).clip(max=1)
        self.check_start(model.start, self.bound)

    def check_start(self, state: int, budget: float) -> None:
        require_attainable(budget, self._floor[state])

    def allowed(self, states: Array, budgets: Array) -> Array:
        """(games, moves). The safest move is among them: only a terminal state's could exceed the budget."""
        return _allowed(self._risks, states, budgets)

    def enforce(self, states: Array, budgets: Array, moves: Array) -> tuple[Array, Array]:
        """The moves, with the safest in the place of each that is not allowed; and whether any was ruled out."""
        return _enforce(self._risks, states, budgets, moves)

    def carry(self, states: Array, budgets: Array, moves: Array, reached: Array) -> Array:
        """The budgets after the moves."""
        return _carry(self._risks, self._floor, states, budgets, moves, reached)


@kernel
def _allowed(risks: Array, states: Array, budgets: Array) -> Array:
    allowed = np.empty((len(states), risks.shape[1]), np.bool_)
    for game, state in enumerate(states):
        limit = max(budgets[game], risks[state].min())
        for move in range(risks.shape[1]):
            allowed[game, move] = risks[state, move] <= limit
    return allowed


@kernel
def _enforce(risks: Array, states: Array, budgets: Array, moves: Array) -> tuple[Array, Array]:
    allowed, enforced, restricted = _allowed(risks, states, budgets), moves.copy(), np.empty(len(moves), np.bool_)
    for game, state in enumerate(states):
        restricted[game] = not allowed[game].all()
        if not allowed[game, moves[game]]:
            enforced[game] = risks[state].argmin()
    return enforced, restricted


@kernel
def _carry(risks: Array, floor: Array, states: Array, budgets: Array, moves: Array, reached: Array) -> Array:
    carried = np.empty(len(states))
    for game, state in enumerate(states):
        slack = max(0.0, budgets[game] - risks[state, moves[game]])  # below 0 only if the move was not enforced
        carried[game] = min(1.0, floor[reached[game]] + slack)
    return carried
