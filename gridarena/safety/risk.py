"""The least probability of ever colliding, from each state, between sound bounds."""

from typing import NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.exact import ExactModel

TOLERANCE = 1e-12
MOST_SWEEPS = 100_000  # the bounds hold after any number, only less tightly


class LeastRisk(NamedTuple):
    lower: Array
    upper: Array
    """1 on a collision, 0 on other terminal states, and elsewhere no less than the best move's expectation of it."""


def safe_states(model: ExactModel) -> Array:
    """Where a collision can be avoided for ever. Only the tables' zeros matter, so this is exact."""
    safe: Array = ~model.unsafe
    while True:
        doomed = (~safe).astype(np.float64)
        has_way = np.any([matrix @ doomed == 0 for matrix in model.transitions], axis=0)
        fewer = safe & (model.terminal | has_way)
        if np.array_equal(fewer, safe):
            return safe
        safe = fewer


def least_risk(model: ExactModel) -> LeastRisk:
    """Value iteration from below and from above (interval iteration, after Haddad and Monmege).

    The two meet because the safe states are settled first: among the rest, no policy can circle for ever.
    """
    safe = safe_states(model)
    undecided = np.flatnonzero(~safe & ~model.unsafe)
    rows = [matrix[undecided] for matrix in model.transitions]
    lower, upper = model.unsafe.astype(np.float64), (~safe).astype(np.float64)
    for _ in range(MOST_SWEEPS):
        if not len(undecided) or (upper[undecided] - lower[undecided]).max() <= TOLERANCE:
            break
        for bound in (lower, upper):
            bound[undecided] = np.min([matrix @ bound for matrix in rows], axis=0).clip(max=1)
    return LeastRisk(lower, upper)
