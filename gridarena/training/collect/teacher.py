"""A trained policy that says what it would do in the learner's place, for the learner to imitate."""

from typing import cast

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.simulator import Observer, Simulator
from gridarena.envs.source import Source
from gridarena.evaluation.players.player import Player
from gridarena.models.actor import NetworkActor
from gridarena.models.merging import Merger


class Teacher:
    def __init__(self, player: Player, source: Source, simulator: Simulator, pupil: Observer) -> None:
        self._actor, self._pupil = cast(NetworkActor, player.join(source, simulator)), pupil
        self._unplayed, self._merger = simulator.blank_moves(), Merger(simulator, pupil)
        self.advice = simulator.device.zeros(pupil.moves.shape, np.float32)
        """(games, seats, actions): its probability for each move, shared evenly by the pupil's actions that make it."""

    def advise(self, seats: Array) -> None:
        self._actor.act(seats, self._unplayed)
        theirs, ours, allowed = self._actor.choices(seats), self._merger.moves(seats), self._pupil.observation.mask
        chances = ((ours[:, :, :, None] == theirs.moves[:, :, None]) * theirs.chances[:, :, None]).sum(3)
        alike = ((ours[:, :, :, None] == ours[:, :, None]) & allowed[:, :, None]).sum(3)
        self.advice[:] = chances * allowed / alike.clip(1)
