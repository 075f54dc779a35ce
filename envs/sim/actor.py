"""What chooses moves, in training, evaluation and play alike."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from numpy.typing import ArrayLike

from gridarena.arrays import Array
from gridarena.envs.sim.simulator import Simulator


class Actor(Protocol):
    """It is made for one simulator, which gives it observations (`observer`) and keeps its memory (`memory`).

    So whatever it remembers is cleared when a game begins, and is part of every snapshot of that game.
    """

    def act(self, seats: Array, moves: Array) -> None:
        """Write `moves[game, seat]` wherever `seats[game, seat]`."""


class SeatBySeat(NamedTuple):
    """An actor on the host, from a function that is given the games and the seats, and returns their moves."""

    choose: Callable[[Array, Array], ArrayLike]

    def act(self, seats: Array, moves: Array) -> None:
        if seats.any():
            moves[seats] = self.choose(*seats.nonzero())


class ScriptedActor(NamedTuple):
    simulator: Simulator
    name: str

    def act(self, seats: Array, moves: Array) -> None:
        self.simulator.play_scripted(self.name, seats, moves)
