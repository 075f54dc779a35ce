"""A small game, walked whole and kept in arrays.

A *node* is a history, and a *decision* an information state. A *sequence* is a seat's own moves so far: 0 before the
first, and otherwise numbered by the last of them.
"""

import array
import functools
import itertools
import random
from typing import Any, NamedTuple

import numpy as np
from pyspiel import GameType

from gridarena.arrays import Array
from gridarena.envs.open_spiel.env import OpenSpielEnv
from gridarena.envs.open_spiel.position import Position

CHANCE, NOBODY = -1, -2
MOST_NODES, PLAYOUTS = 1_000_000, 200
MOST_VALUES = 20_000_000  # in all views together


class View(NamedTuple):
    seat: int
    observation: dict[str, Array]


class Nodes(NamedTuple):
    mover: Array  # a seat, CHANCE, or NOBODY once the game is over
    returns: Array  # (nodes, seats)
    views: Array  # (nodes, seats): their numbers; -1 at chance's nodes
    sequences: Array  # (nodes, seats)
    chance: Array  # that chance's moves lead there
    mark: Array  # its parent's number, plus where its move begins among the parent's, from 0 to 1


class Decisions(NamedTuple):
    seat: Array
    view: Array
    sequence: Array  # the one that leads to it
    depth: Array  # the length of that


class Tree(NamedTuple):
    nodes: Nodes
    decisions: Decisions
    views: list[View]
    """Each that occurs, once."""


@functools.cache
def tree_of(game: str) -> Tree | None:
    """None if it is too large."""
    if not _can_be_walked((env := OpenSpielEnv(game)).game):
        return None
    try:
        (walk := _Walk(env)).visit(Position.first(env.game), (0,) * len(env.possible_agents), chance=1.0, mark=-1.0)
    except _TooLargeError:
        return None
    nodes, decisions = (map(np.array, zip(*rows, strict=True)) for rows in (walk.nodes, walk.decisions))
    return Tree(Nodes(*nodes), Decisions(*decisions), walk.views)


class _TooLargeError(Exception):
    """The walk is given up."""


class _Walk:
    """Its lists have a row for each entry of a `Tree`'s arrays."""

    def __init__(self, env: OpenSpielEnv) -> None:
        self._env, self._actions = env, env.game.num_distinct_actions()
        self.nodes, self.decisions, self.views = list[Any](), list[Any](), list[View]()
        self._decision_numbers, self._view_numbers = dict[Any, int](), dict[Any, int]()

    def visit(self, position: Position, sequences: tuple[int, ...], chance: float, mark: float) -> None:
        state, node = position.state, len(self.nodes)
        if node > 2 * MOST_NODES:  # the estimate was far off
            raise _TooLargeError
        mover = NOBODY if state.is_terminal() else CHANCE if state.is_chance_node() else position.mover()
        actions = position.actions() if mover >= 0 else []
        views = tuple(
            -1 if mover == CHANCE else self._view(position, seat, actions if seat == mover else [])
            for seat in range(len(sequences))
        )
        self.nodes.append((mover, tuple(state.returns()), views, sequences, chance, mark))
        if mover == CHANCE:
            outcomes = [(action, share) for action, share in state.chance_outcomes() if share]
            begins = itertools.accumulate((share for _, share in outcomes), initial=0.0)
            for (action, share), begin in zip(outcomes, begins, strict=False):
                self.visit(position.after(action), sequences, chance * share, node + begin)
        elif mover != NOBODY:
            decision = self._decision(mover, views[mover], sequences[mover], state.information_state_string(mover))
            for action in actions:
                longer = (*sequences[:mover], 1 + decision * self._actions + action, *sequences[mover + 1 :])
                self.visit(position.after(action), longer, chance, node + action / self._actions)

    def _view(self, position: Position, seat: int, actions: list[int]) -> int:
        values = array.array("f", self._env.tensor(position, seat))
        if (key := (seat, values.tobytes(), *actions)) not in self._view_numbers:
            if len(self.views) * (len(values) + self._actions) > MOST_VALUES:
                raise _TooLargeError
            self._view_numbers[key] = len(self.views)
            self.views.append(View(seat, self._env.view(position, seat)))
        return self._view_numbers[key]

    def _decision(self, seat: int, view: int, sequence: int, name: str) -> int:
        if (key := (view, sequence, name)) not in self._decision_numbers:
            self._decision_numbers[key] = len(self.decisions)
            depth = 1 + self.decisions[(sequence - 1) // self._actions][-1] if sequence else 0
            self.decisions.append((seat, view, sequence, depth))
        return self._decision_numbers[key]


def _can_be_walked(game: Any) -> bool:
    """Its size is estimated from a few random games (Knuth, 1975), so that a large one is turned down at once."""
    kind, generator, room = game.get_type(), random.Random(0), MOST_NODES * PLAYOUTS
    if not kind.provides_information_state_string or kind.chance_mode == GameType.ChanceMode.SAMPLED_STOCHASTIC:
        return False
    for _ in range(PLAYOUTS):
        position, nodes = Position.first(game), 1
        while not position.state.is_terminal():
            actions = position.state.legal_actions() if position.state.is_chance_node() else position.actions()
            nodes *= len(actions)
            if (room := room - nodes) < 0:
                return False
            position.play(generator.choice(actions))
    return True
