"""The exact return and risk of a given policy, from the Markov chain that it makes of a model."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from gridarena.arrays import Array
from gridarena.envs.exact import ExactModel
from gridarena.errors import InputError
from gridarena.safety.optimal import Outlook, rewards_and_horizon
from gridarena.safety.shield import Shield

MOST_NODES = 1_000_000
BUDGET_DIGITS = 12  # budgets that agree this far are one node

Chances = Callable[[Array, Array], Array]
"""(states, budgets) -> (rows, moves) probabilities"""


def outlook_of(model: ExactModel, policy: Chances, shield: Shield | None = None) -> Outlook:
    """A node is a state with the shield's budget. Only nodes that the policy can reach are visited."""
    rewards, horizon = rewards_and_horizon(model)
    states, budgets = np.array([model.start]), np.array([shield.bound if shield else 0.0])
    numbers = dict.fromkeys(_keys(states, budgets).tolist(), 0)
    all_states, edges, first = [states], [], 0
    for _ in range(horizon):
        rows, reached, carried, chances = _successors(model, policy, shield, states, budgets)
        keys, examples, inverse = np.unique(_keys(reached, carried), return_index=True, return_inverse=True)
        known = len(numbers)
        targets = np.array([numbers.setdefault(key, len(numbers)) for key in keys.tolist()], np.int64)
        edges.append((chances, first + rows, targets[inverse]))
        new = examples[targets >= known]
        states, budgets, first = reached[new], carried[new], known
        all_states.append(states)
        if len(numbers) > MOST_NODES:
            raise InputError(f"the policy reaches over {MOST_NODES:,} states and budgets; estimate it with evaluate")
        if not len(new):
            break

    chances, sources, targets = map(np.concatenate, zip(*edges, strict=True))
    chain = sparse.csr_matrix((chances, (sources, targets)), shape=(len(numbers), len(numbers)))
    nodes = np.concatenate(all_states)
    earned, unsafe = rewards[nodes], model.unsafe[nodes]
    returns, risks = np.zeros((2, len(nodes)))
    for _ in range(horizon):
        returns, risks = chain @ (earned + returns), chain @ np.where(unsafe, 1.0, risks)
    return Outlook(float(returns[0]), float(risks[0]))


def _keys(states: Array, budgets: Array) -> Array:
    return states + 1j * budgets.round(BUDGET_DIGITS)


def _successors(
    model: ExactModel, policy: Chances, shield: Shield | None, states: Array, budgets: Array
) -> tuple[Array, ...]:
    """Every way on from these nodes: the row that it leaves, the state and budget that it reaches, and its chance."""
    chances, ways = policy(states, budgets) * ~model.terminal[states, None], []
    for move, matrix in enumerate(model.transitions):
        taken = np.flatnonzero(chances[:, move])
        entries = matrix[states[taken]].tocoo()
        rows = taken[entries.row]
        carried = (
            shield.carry(states[rows], budgets[rows], np.full_like(rows, move), entries.col)
            if shield
            else budgets[rows]
        )
        ways.append((rows, entries.col, carried, chances[rows, move] * entries.data))
    return tuple(map(np.concatenate, zip(*ways, strict=True)))
