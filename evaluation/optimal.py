"""The player `optimal`, and `optimal:<bound>`, in a game that has an exact model."""

import dataclasses
from typing import TYPE_CHECKING, cast

import numpy as np

from gridarena.envs.array_batch import ArrayBatch
from gridarena.envs.batch import Batch, Source
from gridarena.envs.errors import InputError
from gridarena.envs.exact import ExactModel
from gridarena.envs.jit import Array
from gridarena.safety.optimal import Optimum, rewards_and_horizon, solve
from gridarena.safety.shield import exact_model_of

if TYPE_CHECKING:
    from gridarena.evaluation.players import Mover

OPTIMAL = "optimal"


def is_optimal(name: str) -> bool:
    return name.partition(":")[0] == OPTIMAL


@dataclasses.dataclass(frozen=True)
class Optimal:
    name: str
    model: ExactModel
    optimum: Optimum
    frames = 1

    @classmethod
    def named(cls, name: str, source: Source) -> "Optimal":
        model, (_, colon, text) = exact_model_of(source, f"players: {OPTIMAL}"), name.partition(":")
        try:
            bound = float(text) if colon else 1.0
        except ValueError:
            bound = -1.0
        if not 0 <= bound <= 1:
            raise InputError(f"players: got {name!r}, but the bound should be from 0 to 1, as in {OPTIMAL}:0.05")
        return cls(name, model, solve(model, bound))

    def equip(self, source: Source) -> Source:
        return source

    def join(self, source: Source, batch: Batch) -> "Mover":
        state, (_, horizon) = cast(ArrayBatch, batch).state, rewards_and_horizon(self.model)
        is_bold, has_collided = np.zeros((2, len(batch.over)), np.bool_)

        def move(games: Array, seats: Array) -> Array:
            states, new = self.model.numbers(state)[games], games[batch.turns[games] == 0]
            has_collided[games] |= self.model.unsafe[states]
            is_bold[new], has_collided[new] = batch.noise()[new, 0] < self.optimum.boldness, False
            situation = states, horizon - batch.turns[games], has_collided[games]
            return np.where(is_bold[games], self.optimum.bold.move(*situation), self.optimum.careful.move(*situation))

        return move
