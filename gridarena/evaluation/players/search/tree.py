"""A tree of simultaneous moves. Each node is a matrix game, whose payoffs are its children's values.

A node is solved for its logit equilibrium, as in Albatross (Mahlau et al., 2024), but anchored to the policy (Jacob et
al., 2022). The tree grows at the leaves that this play is likeliest to reach.
"""

from typing import NamedTuple, Self

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.kernels import on_cpu, rule

MOST_CHILDREN = 81
LEAF, ENDED = -1, -2


class Style(NamedTuple):
    rationality: float = 30.0  # how sharply a seat prefers the better move, for values near the range -1 to 1
    anchor: float = 0.5  # the power of the policy's probabilities in a seat's strategy
    curiosity: float = 0.25  # the share of attention that is spread evenly over a seat's moves
    negligible: float = 0.005  # below the root, a move that the policy finds less likely is not tried
    rounds: int = 16  # of smooth best response


class Tree(NamedTuple):
    """A node comes after its parent. Its children lie together, with the first seat's move changing fastest."""

    # (nodes,)
    parent: Array
    first_child: Array  # or LEAF, or ENDED
    depth: Array
    is_stale: Array  # something below it has changed since it was solved
    # (nodes, seats)
    acting: Array
    options: Array  # how many moves it has; 1 if it has none to make
    reward: Array  # on the way from the parent
    value: Array
    # (nodes, seats, actions), for each option
    move: Array
    prior: Array
    strategy: Array

    @classmethod
    def blank(cls, nodes: int, seats: int, actions: int) -> Self:
        kinds = [np.int64] * 3 + [np.bool_] * 2 + [np.int64, np.float64, np.float64, np.int64, np.float64, np.float64]
        shapes = [(nodes,)] * 4 + [(nodes, seats)] * 4 + [(nodes, seats, actions)] * 3
        return cls._make(np.zeros(shape, kind) for shape, kind in zip(shapes, kinds, strict=True))


class Evaluations(NamedTuple):
    """What a simulator and a network say of some positions. Each array begins with (rows, seats)."""

    acting: Array
    mask: Array
    meanings: Array
    probabilities: Array


@on_cpu
def plant(t: Tree, seen: Evaluations, row: int, ours: Array) -> None:
    _open(t, 0, seen, row, ours, 0.0)


@rule
def _open(t: Tree, node: int, seen: Evaluations, row: int, ours: Array, negligible: float) -> None:
    """List each seat's moves, likeliest first. If they make too many children, the least likely are dropped."""
    children = 1.0
    t.first_child[node], t.is_stale[node] = ENDED, False
    for seat in range(len(ours)):
        moves, priors, count = t.move[node, seat], t.prior[node, seat], 0
        for action in range(len(moves) * seen.acting[row, seat]):
            if seen.mask[row, seat, action]:
                place, prior = count, 0.99 * seen.probabilities[row, seat, action] + 0.01 / len(moves)
                while place > 0 and priors[place - 1] < prior:
                    moves[place], priors[place], place = moves[place - 1], priors[place - 1], place - 1
                moves[place], priors[place], count = seen.meanings[row, seat, action], prior, count + 1
        while count > 1 and priors[count - 1] < negligible:
            count -= 1
        if count:
            t.first_child[node] = LEAF
        else:
            moves[0], priors[0] = 0, 1
        t.acting[node, seat], t.options[node, seat] = count > 0, max(1, count)
        children *= max(1, count)
    while children > MOST_CHILDREN:
        weakest, least = 0, np.inf
        for seat in range(len(ours)):
            count = t.options[node, seat]
            if count > 1 and t.prior[node, seat, count - 1] + ours[seat] < least:
                weakest, least = seat, t.prior[node, seat, count - 1] + ours[seat]
        children *= 1 - 1 / t.options[node, weakest]
        t.options[node, weakest] -= 1
    for seat in range(len(ours)):
        total = 0.0
        for option in range(t.options[node, seat]):
            total += t.prior[node, seat, option]
        for option in range(t.options[node, seat]):
            t.strategy[node, seat, option] = t.prior[node, seat, option] / total


@rule
def _pick(t: Tree, node: int, child: int, picks: Array) -> None:
    """The option that each seat takes to a node's child of that rank."""
    for seat in range(len(picks)):
        child, picks[seat] = divmod(child, t.options[node, seat])


@on_cpu
def grow(t: Tree, size: int, room: int, style: Style, parents: Array, moves: Array) -> int:
    """Give children to the leaves that matter most, as far as `room` allows. Returns how many they are.

    They are the nodes from `size` on. Their `parents`, and the `moves` that lead to them, are written from row 0 on.
    """
    reach, picks, count = np.ones(size), np.empty(t.options.shape[1], np.int64), 0
    for node in range(1, size):
        parent = t.parent[node]
        reach[node] = reach[parent]
        _pick(t, parent, node - t.first_child[parent], picks)
        for seat, pick in enumerate(picks):
            evenly = style.curiosity / t.options[parent, seat]
            reach[node] *= (1 - style.curiosity) * t.strategy[parent, seat, pick] + evenly
    leaves = np.flatnonzero(t.first_child[:size] == LEAF)
    if len(leaves) > room:
        leaves = leaves[reach[leaves] >= -np.partition(-reach[leaves], room)[room]]
    for leaf in leaves[np.argsort(-reach[leaves], kind="mergesort")]:
        children = t.options[leaf].prod()
        if count + children > room and (count or leaf):  # the root always gets its children
            break
        t.first_child[leaf] = size + count
        for child in range(children):
            _pick(t, leaf, child, picks)
            for seat, pick in enumerate(picks):
                moves[count, seat] = t.move[leaf, seat, pick]
            t.parent[size + count], t.depth[size + count], parents[count] = leaf, t.depth[leaf] + 1, leaf
            count += 1
    return count


@on_cpu
def back_up(t: Tree, size: int, count: int, seen: Evaluations, ours: Array, discount: float, style: Style) -> None:
    """Take in the `count` nodes that `grow` has added, once they have their rewards and values."""
    for row in range(count):
        _open(t, size + row, seen, row, ours, style.negligible)
        t.is_stale[t.parent[size + row]] = True
    for node in range(size - 1, -1, -1):
        if t.is_stale[node]:
            _solve(t, node, discount, style)
            t.is_stale[node], t.is_stale[t.parent[node]] = False, node > 0


@on_cpu
def _solve(t: Tree, node: int, discount: float, style: Style) -> None:
    first, options, strategy = t.first_child[node], t.options[node], t.strategy[node]
    children, seats = options.prod(), len(options)
    payoffs = t.reward[first : first + children] + discount * t.value[first : first + children]
    picks, expected = np.empty((children, seats), np.int64), np.empty_like(strategy)
    for child in range(children):
        _pick(t, node, child, picks[child])
    leaning = style.anchor * np.log(np.maximum(t.prior[node], 1e-9))
    rounds = style.rounds if (options > 1).sum() > 1 else 1
    for done in range(rounds + 1):
        expected[:] = 0
        for child in range(children):
            for seat in range(seats):
                chance = 1.0
                for other in range(seats):
                    chance *= strategy[other, picks[child, other]] if other != seat else 1.0
                expected[seat, picks[child, seat]] += chance * payoffs[child, seat]
        if done == rounds:
            break
        for seat in range(seats):
            _respond(strategy[seat], expected[seat], leaning[seat], options[seat], style.rationality, 2 / (2 + done))
    for seat in range(seats):
        if t.acting[node, seat]:  # the dead keep the value that they died with
            t.value[node, seat] = (strategy[seat, : options[seat]] * expected[seat, : options[seat]]).sum()


@rule
def _respond(strategy: Array, expected: Array, leaning: Array, count: int, rationality: float, rate: float) -> None:
    """Move a strategy toward the smooth best response. It overwrites `expected`."""
    highest, total = -np.inf, 0.0
    for option in range(count):
        expected[option] = rationality * expected[option] + leaning[option]
        highest = max(highest, expected[option])
    for option in range(count):
        expected[option] = np.exp(expected[option] - highest)
        total += expected[option]
    for option in range(count):
        strategy[option] += rate * (expected[option] / total - strategy[option])
