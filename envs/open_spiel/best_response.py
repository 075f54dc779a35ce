"""Exact best responses, in sequence form (von Stengel, 1996).

OpenSpiel's own takes seconds where this takes milliseconds, and refuses simultaneous games.
"""

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.open_spiel.tree import NOBODY, Tree


def gains(tree: Tree, chances: Array) -> Array:
    """What each seat would gain by a best response to a policy, whose `chances` are (views, actions) in any unit."""
    nodes, decisions, is_last = tree.nodes, tree.decisions, tree.nodes.mover == NOBODY
    allowed = np.array([view.observation["action_mask"] for view in tree.views], np.bool_)[decisions.view]
    policy = chances[decisions.view] / chances[decisions.view].sum(axis=1, keepdims=True, dtype=np.float64)
    levels = [np.flatnonzero(decisions.depth == depth) for depth in range(decisions.depth.max() + 1)]

    plan = np.ones(1 + policy.size)  # the chance that a seat plays each sequence, if the others let it
    for level in levels:
        plan[1:].reshape(policy.shape)[level] = plan[decisions.sequence[level], None] * policy[level]
    sequences, payoffs = nodes.sequences[is_last], (nodes.chance[:, None] * nodes.returns)[is_last]
    reach = plan[sequences]

    def gain(seat: int) -> float:
        against_others = payoffs[:, seat] * np.delete(reach, seat, axis=1).prod(axis=1)
        values = np.bincount(sequences[:, seat], against_others, minlength=len(plan))
        for level in reversed(levels):
            own = level[decisions.seat[level] == seat]
            best = values[1:].reshape(policy.shape)[own].max(axis=1, where=allowed[own], initial=-np.inf)
            np.add.at(values, decisions.sequence[own], best)
        return float(values[0] - against_others @ reach[:, seat])

    return np.array([gain(seat) for seat in range(payoffs.shape[1])])
