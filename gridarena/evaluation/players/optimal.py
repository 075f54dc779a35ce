"""The player `optimal`, and `optimal:<bound>`, in a game that has an exact model."""

from typing import cast

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.actor import Actor, SeatBySeat
from gridarena.envs.sim.array_simulator import ArraySimulator
from gridarena.envs.sim.simulator import Simulator
from gridarena.envs.source import Source
from gridarena.errors import InputError
from gridarena.evaluation.players.player import Player
from gridarena.safety.optimal import rewards_and_horizon, solve
from gridarena.safety.shield import exact_model_of

OPTIMAL = "optimal"


class Optimal(Player):
    def __init__(self, name: str, source: Source) -> None:
        model, (_, colon, text) = exact_model_of(source, f"players: {OPTIMAL}"), name.partition(":")
        try:
            bound = float(text) if colon else 1.0
        except ValueError:
            bound = -1.0
        if not 0 <= bound <= 1:
            raise InputError(f"players: got {name!r}, but the bound should be from 0 to 1, as in {OPTIMAL}:0.05")
        self.name, self.model, self.optimum = name, model, solve(model, bound)

    def join(self, source: Source, simulator: Simulator) -> Actor:
        state, (_, horizon) = cast(ArraySimulator, simulator).state, rewards_and_horizon(self.model)
        is_bold, has_collided = simulator.memory(OPTIMAL, (2,), np.bool_)[:, 0].T

        def choose(games: Array, seats: Array) -> Array:
            states, new = self.model.numbers(state)[games], games[simulator.turns[games] == 0]
            has_collided[games] |= self.model.unsafe[states]
            is_bold[new], has_collided[new] = simulator.noise()[new, 0] < self.optimum.boldness, False
            situation = states, horizon - simulator.turns[games], has_collided[games]
            return np.where(is_bold[games], self.optimum.bold.move(*situation), self.optimum.careful.move(*situation))

        return SeatBySeat(choose)
