"""What a single-player game offers so that its risk can be known, and not just estimated."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from gridarena.arrays import Array


class ExactModel(ABC):
    """Numbered states that hold all that matters for safety. They may leave out the rest, such as coins."""

    start: int
    horizon: int | None
    """The most moves in an episode."""
    transitions: Sequence[Any]
    """For each move, a SciPy CSR matrix, [state, next]. Every move is possible in every state."""
    unsafe: Array
    """(states,) bool: whether coming to the state has a cost."""
    terminal: Array
    """(states,) bool"""
    rewards: Array | None
    """(states,): the reward for coming to the state. None if the states leave out what it depends on."""

    @abstractmethod
    def numbers(self, state: Any) -> Array:
        """The model's state for each game."""

    def write_numbers(self, state: Any, numbers: Array) -> None:
        """`numbers`, into an array that is there already. A compiled game has a kernel for it."""
        numbers[:] = self.numbers(state)

    def place(self, state: Any, numbers: Array) -> None:
        """Put each game into one of the model's states. Needed only if there are `rewards`."""
        raise NotImplementedError
