"""A trained policy that says what it would do in the learner's place, for the learner to imitate."""

from typing import cast

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.simulator import Observer, Simulator
from gridarena.envs.source import Source
from gridarena.evaluation.players.player import Player
from gridarena.models.actor import NetworkActor


class Teacher:
    def __init__(self, player: Player, source: Source, simulator: Simulator, pupil: Observer) -> None:
        self._actor, self._pupil = cast(NetworkActor, player.join(source, simulator)), pupil
        self._unplayed = simulator.blank_moves()
        self.advice = simulator.device.zeros(pupil.moves.shape, np.float32)
        """(games, seats, actions): its probability for the move that each of the pupil's actions stands for."""

    def advise(self, seats: Array) -> None:
        self._actor.act(seats, self._unplayed)
        is_same_move = self._pupil.moves[:, :, :, None] == self._actor.observer.moves[:, :, None]
        self.advice[:] = (is_same_move * self._actor.outputs["probabilities"][:, :, None]).sum(3)
