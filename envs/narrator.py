"""What a game offers to players that read and write."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Narrator(NamedTuple):
    prompt: Callable[[Any, int, int], str]
    """(state, game, seat) -> all that the seat needs to know for its next move"""
    read_move: Callable[[str], int | None]
    retry: Callable[[int], str]
    """(tries left) -> what to say to an answer that holds no move"""
    forfeit: int
    """The move of one who has run out of tries."""
