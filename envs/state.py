"""What every game's state has."""

from typing import Any, Protocol

from gridarena.arrays import Array

RUNNING, TERMINATED, TRUNCATED = 0, 1, 2


class State(Protocol):
    """A named tuple of arrays, each with one row a game. Copying a row of each copies the whole game."""

    @property
    def rng(self) -> Array:
        """(games,) uint64: each game's random generator."""

    @property
    def status(self) -> Array:
        """(games,) int8: RUNNING, TERMINATED or TRUNCATED."""

    @property
    def alive(self) -> Array:
        """(games, seats) bool. It stays true for those who survive to the end."""

    def _asdict(self) -> dict[str, Any]: ...
