"""Actors that look ahead for as long as they are allowed."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gridarena.arrays import Array


class Budget(NamedTuple):
    """For one move, whichever ends first. A node is a position that is reached by playing a turn."""

    nodes: int = 2**31
    seconds: float | None = None

    @property
    def limits_nodes(self) -> bool:
        return self.nodes != Budget().nodes

    def start(self) -> Callable[[int], int]:
        """Returns a function from the nodes that have been searched to those that there is still room for."""
        began = time.perf_counter()

        def left(spent: int) -> int:
            if self.seconds is None or not spent:
                return self.nodes - spent
            return min(self.nodes - spent, int(spent * (self.seconds / (time.perf_counter() - began) - 1)))

        return left


class Layer(NamedTuple):
    """Of a network that a search evaluates by itself."""

    weights: Array  # (outputs, inputs)
    bias: Array


class SearchActor(ABC):
    """It takes one game at a time, so that its moves do not depend on how games are batched."""

    usual_budget: Budget
    cores = 1
    """How many it may use now."""

    def __init__(self, budget: Budget | None) -> None:
        self.budget = budget

    def act(self, seats: Array, moves: Array) -> None:
        for game in np.flatnonzero(seats.any(axis=1)).tolist():
            for _ in self.search(game, seats[game], moves[game], self.budget or self.usual_budget):
                pass

    @abstractmethod
    def search(self, game: int, seats: Array, moves: Array, budget: Budget) -> Iterator[None]:
        """Write ever better `moves` for the `seats` of one game. It yields often, and may be dropped."""


class GameSearch(SearchActor):
    """A game's own search. Until it is given networks, it judges positions by hand."""

    @abstractmethod
    def judge_with(self, networks: Mapping[int, Sequence[Layer]]) -> None:
        """Each is for up to so many living seats, and gives the logit of a seat's chance to win."""

    @abstractmethod
    def appraise(self, seats: Array, moves: Array, logits: Array) -> None:
        """`act` within its budget in nodes, and write what it makes of each seat's position."""

    @abstractmethod
    def expected_line(self, seat: int) -> Array:
        """(turns, seats): the moves that it expects after the position that it searched last; -1 for the dead."""
