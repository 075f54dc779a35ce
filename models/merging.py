"""Several actions may make one move, as three of Battlesnake's five go forward. Merged, they count as one."""

from typing import NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.game import Effects
from gridarena.envs.sim.array_simulator import ArraySimulator
from gridarena.envs.sim.kernels import kernel
from gridarena.envs.sim.simulator import Observer, Simulator


class Choices(NamedTuple):
    """Each array is (games, seats, actions)."""

    moves: Array  # the move that the action amounts to
    chances: Array
    mask: Array


class Merger:
    """For one observer. In a game whose actions all differ it does nothing."""

    def __init__(self, simulator: Simulator, observer: Observer) -> None:
        self._observer = observer
        self._effects = simulator.game.effects(simulator.state) if isinstance(simulator, ArraySimulator) else None
        self.has_alike_actions = self._effects is not None
        shape = observer.moves.shape if self._effects else (0,)
        self._merged = Choices(*(simulator.device.zeros(shape, kind) for kind in (np.int64, np.float32, np.bool_)))

    def moves(self, seats: Array) -> Array:
        """The move that each action of these seats amounts to on this turn."""
        if self._effects is None:
            return self._observer.moves
        _look_up(seats, self._observer.moves, self._effects, self._merged.moves)
        return self._merged.moves

    def merged(self, seats: Array, chances: Array, q_values: bool) -> Choices:
        """A network's `chances` for these seats, as `merge` leaves them."""
        given = Choices(self.moves(seats), chances, self._observer.observation.mask)
        if self._effects is None:
            return given
        merge(seats, given, q_values, self._merged)
        return self._merged


def likeliest_action(chances: Array, moves: Array | None, q_values: bool) -> int:
    """One seat's action for its likeliest move, given the move that each of them amounts to, if any are alike."""
    if moves is None:
        return int(chances.argmax())
    given = Choices(np.array([[moves]], np.int64), np.array([[chances]], np.float32), np.array([[chances > 0]]))
    return int(merged_chances(np.ones((1, 1), np.bool_), given, q_values).argmax())


def merged_chances(seats: Array, given: Choices, q_values: bool) -> Array:
    merge(seats, given, q_values, merged := Choices(*map(np.copy, given)))
    return merged.chances


@kernel
def _look_up(g: int, seats: Array, meanings: Array, effects: Effects, moves: Array) -> None:
    for seat in range(meanings.shape[1]):
        for action in range(meanings.shape[2] if seats[g, seat] else 0):
            moves[g, seat, action] = effects.table[effects.situations[g, seat], meanings[g, seat, action]]


@kernel
def merge(g: int, seats: Array, given: Choices, q_values: bool, merged: Choices) -> None:
    """Of the actions that make one move, the likeliest gets the chance of all, and the others are masked.

    A Q-network's move is worth what its best action is. The others hold only shares of ε, which are dropped.
    """
    for seat in range(seats.shape[1]):
        if not seats[g, seat]:
            continue
        moves, chances, kept = given.moves[g, seat], given.chances[g, seat], 0.0
        for action in range(len(moves)):
            total, is_likeliest = 0.0, True
            for other in range(len(moves)):
                is_alike, is_level = moves[other] == moves[action], chances[other] == chances[action]
                total += chances[other] * is_alike  # a branch would often be guessed wrong
                is_likeliest &= not (is_alike & ((chances[other] > chances[action]) | (is_level & (other < action))))
            chance = chances[action] if q_values else total
            merged.chances[g, seat, action] = chance * is_likeliest
            merged.mask[g, seat, action] = is_likeliest & given.mask[g, seat, action]
            kept += merged.chances[g, seat, action]
        if q_values and kept > 0:
            for action in range(len(moves)):
                merged.chances[g, seat, action] /= kept
