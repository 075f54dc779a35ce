"""How games stand."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.kernels import kernel, rule


class Results(NamedTuple):
    """Each array is (games, seats)."""

    place: Array  # how many teams are ahead of the seat's team
    won: Array
    score: Array

    @classmethod
    def blank(cls, games: int, seats: int) -> Self:
        return cls(*(np.zeros((games, seats), dtype) for dtype in (np.int64, np.bool_, np.float64)))

    @classmethod
    def ranked(cls, merit: Array, score: Array, teams: Sequence[int]) -> Self:
        """Rank teams by `merit`, (games, teams). A team wins if it is first alone, among several."""
        results = cls.blank(len(merit), len(teams))
        _rank(np.array(merit, order="C"), np.array(teams), results)
        return results._replace(score=score)


@rule
def rank(g: int, merit: Array, teams: Array, results: Results) -> None:
    """Write one game's places and winners, from the `merit` of each team."""
    for seat in range(len(teams)):
        ahead = level = 0
        for team in range(len(merit)):
            ahead += merit[team] > merit[teams[seat]]
            level += merit[team] == merit[teams[seat]]
        results.place[g, seat], results.won[g, seat] = ahead, ahead == 0 and level == 1 and len(merit) > 1


@kernel
def _rank(g: int, merit: Array, teams: Array, results: Results) -> None:
    rank(g, merit[g], teams, results)
