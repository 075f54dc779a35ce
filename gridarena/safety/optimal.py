"""The best return within the episode limit, with or without a bound on the probability of any collision.

For a price on risk, the best policy follows by dynamic programming. Under a bound, the best is a coin toss
between two such policies, at the price where both are equally good.
"""

import math
from typing import NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.exact import ExactModel
from gridarena.errors import InputError
from gridarena.safety.risk import safe_states
from gridarena.safety.shield import require_attainable

TIE = 1e-12
TOLERANCE = 1e-9
TOKEN_PRICE = 1e-9  # picks the safest of the policies with the best return


class Outlook(NamedTuple):
    """What a policy can expect from the start."""

    mean_return: float
    risk: float


class Strategy(NamedTuple):
    """A deterministic policy. Once it has collided it has nothing left to lose, and plays for return alone."""

    outlook: Outlook
    moves: list[Array]  # by the moves left, less one: (2, states), before a collision and after; the last repeats

    def move(self, states: Array, moves_left: Array, has_collided: Array) -> Array:
        layers = np.minimum(moves_left, len(self.moves)) - 1
        return np.array([self.moves[k][int(hit), s] for k, hit, s in zip(layers, has_collided, states, strict=True)])


class Optimum(NamedTuple):
    careful: Strategy
    bold: Strategy
    boldness: float
    """The probability of following `bold` for the episode."""

    @property
    def outlook(self) -> Outlook:
        pairs = zip(self.careful.outlook, self.bold.outlook, strict=True)
        return Outlook(*(careful + self.boldness * (bold - careful) for careful, bold in pairs))


def rewards_and_horizon(model: ExactModel) -> tuple[Array, int]:
    if model.rewards is None:
        raise InputError("this game's exact model covers its risk but not its rewards, so it has no exact return")
    if model.horizon is None:
        raise InputError("env.max_steps: an exact return needs a limit on the episode")
    return model.rewards, model.horizon


def solve(model: ExactModel, bound: float | None = None) -> Optimum:
    """A bound of 0 means no risk at all: not even the last moves may lead to where a collision could be forced."""
    if bound == 0 and (safe := safe_states(model))[model.start]:
        safest = _best_at_price(model, math.inf, risk_at_the_end=~safe)
        return Optimum(safest, safest, 0.0)
    bold = _best_at_price(model, TOKEN_PRICE)
    if bound is None or bold.outlook.risk <= bound:
        return Optimum(bold, bold, 0.0)
    careful = _best_at_price(model, math.inf)
    require_attainable(bound, careful.outlook.risk)
    while careful.outlook.risk < bound:
        price = (bold.outlook.mean_return - careful.outlook.mean_return) / (bold.outlook.risk - careful.outlook.risk)
        between = _best_at_price(model, price)
        gain = (
            between.outlook.mean_return
            - careful.outlook.mean_return
            - price * (between.outlook.risk - careful.outlook.risk)
        )
        if gain <= TOLERANCE:
            break
        careful, bold = (between, bold) if between.outlook.risk <= bound else (careful, between)
    return Optimum(careful, bold, (bound - careful.outlook.risk) / (bold.outlook.risk - careful.outlook.risk))


def _best_at_price(model: ExactModel, price: float, risk_at_the_end: Array | float = 0.0) -> Strategy:
    """The most return less `price` times the risk. At an infinite price, the most return at the least risk."""
    rewards, horizon = rewards_and_horizon(model)
    going_on, states = ~model.terminal, np.arange(len(rewards))
    returns, risks, reckless = ahead = np.zeros((3, len(rewards)))  # `reckless` is the return after a collision
    risks[:] = risk_at_the_end
    moves = [np.zeros((2, len(rewards)), np.int8)]
    for _ in range(horizon):
        on_arrival = np.stack(
            [
                rewards + going_on * np.where(model.unsafe, reckless, returns),
                np.where(model.unsafe, 1.0, going_on * risks),
                rewards + going_on * reckless,
            ],
            axis=1,
        )
        by_move = np.stack([matrix @ on_arrival for matrix in model.transitions])  # (moves, states, 3)
        gain, risk = by_move[..., 0], by_move[..., 1]
        if price == math.inf:
            merit = np.where(risk <= risk.min(axis=0) * (1 + TIE), gain, -np.inf)
        else:
            merit = gain - price * risk
        before, after = _keep_or_improve(moves[-1][0], merit), _keep_or_improve(moves[-1][1], by_move[..., 2])
        moves.append(np.stack([before, after]))
        previous, ahead = ahead, np.stack([gain[before, states], risk[before, states], by_move[after, states, 2]])
        returns, risks, reckless = ahead
        if np.abs(ahead - previous).max() < TIE:  # more moves would change nothing
            break
    return Strategy(Outlook(float(returns[model.start]), float(risks[model.start])), moves[1:])


def _keep_or_improve(moves: Array, merit: Array) -> Array:
    """Ties go to the move that was best with fewer moves left, so the policy does not dawdle."""
    kept = np.take_along_axis(merit, moves[None].astype(np.intp), axis=0)[0]
    worse = np.flatnonzero(kept < merit.max(axis=0) - TIE / 10)
    moves = moves.copy()
    moves[worse] = merit[:, worse].argmax(axis=0)
    return moves
