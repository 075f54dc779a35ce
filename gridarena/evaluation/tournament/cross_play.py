"""Every pairing of some players as teammates, and what they lose by playing with a stranger."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.source import Source
from gridarena.errors import InputError
from gridarena.evaluation.players.player import Player
from gridarena.evaluation.players.team import team_of
from gridarena.evaluation.statistics.figures import headline, summarize
from gridarena.evaluation.statistics.intervals import seed_interval
from gridarena.evaluation.tournament.matches import Records

MOST_TEAMMATES = 16


class Pairings(NamedTuple):
    players: list[Player]
    """Those that were given, then their mixed teams, and then the opponents."""
    teams: Array
    """(given, given): where each pairing is among the `players`. The row has a team's first seat."""

    @classmethod
    def of(cls, source: Source, given: Sequence[Player], opponents: Sequence[Player]) -> Self:
        if not 2 <= len(given) <= MOST_TEAMMATES:
            raise InputError(f"cross_play: it pairs 2 to {MOST_TEAMMATES} players, and got {len(given)}")
        if mixed := [player.name for player in given if len(player.members) > 1]:
            raise InputError(f"cross_play: it mixes the teams itself, so name each player of {mixed[0]} apart")
        players, teams = list(given), np.diag(range(len(given)))
        for first, second in itertools.permutations(range(len(given)), 2):
            teams[first, second] = len(players)
            players.append(team_of(source, [given[first], given[second]], "cross_play"))
        return cls([*players, *opponents], teams)

    @property
    def groups(self) -> list[tuple[int, ...]]:
        """Who play together: each pairing with each opponent, or in a game of one team alone."""
        pairings, opponents = range(self.teams.size), range(self.teams.size, len(self.players))
        return list(itertools.product(pairings, opponents) if opponents else itertools.product(pairings))

    def findings(self, source: Source, records: Records) -> dict[str, Any]:
        """All pairings have played the same seeds, so the gap's interval is that of a mean of differences."""
        names, count = [player.name for player in self.players], len(self.teams)
        cells = [[summarize(source, records, team) for team in row] for row in self.teams.tolist()]
        figure, is_own = headline(cells[0][0]), np.eye(count, dtype=np.bool_)
        samples = np.array([_samples(source, records, team) for team in self.teams.ravel()])
        own, strange = samples[is_own.ravel()].mean(axis=0), samples[~is_own.ravel()].mean(axis=0)
        seeds, limits = records.seeds[(records.lineups == 0).any(axis=1)], (0, 1) if source.has_winner else None
        found: dict[str, Any] = {
            "players": names[:count],
            "against": names[self.teams.size :],
            "figure": figure,
            "matrix": [[cell[figure] for cell in row] for row in cells],
            "matrix_ci": [[cell[f"{figure}_ci"] for cell in row] for row in cells],
        }
        for name, each in (("own", own), ("strange", strange)):
            found |= {name: float(each.mean()), f"{name}_ci": seed_interval(each, seeds, limits)}
        gaps = own - strange
        return found | {"gap": float(gaps.mean()), "gap_ci": seed_interval(gaps, seeds, limits and (-1, 1))}


def _samples(source: Source, records: Records, team: int) -> Array:
    """The `headline` figure of each of its games."""
    games = records.part((records.lineups == team).any(axis=1))
    own = games.lineups == team
    if source.has_winner:
        return np.asarray((games.won & own).any(axis=1), float)
    return np.asarray((games.returns * own).sum(axis=1) / own.sum(axis=1))
