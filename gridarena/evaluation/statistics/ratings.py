"""The cross-play matrix, and Bradley-Terry ratings on the Elo scale, for teams and free-for-all alike.

A game is broken into its pairs of teams. Those are far from independent, and so are games that share a seed, so
the bootstrap draws whole seeds.
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from gridarena.arrays import Array
from gridarena.evaluation.statistics.intervals import TAIL, bounded_interval, student
from gridarena.evaluation.tournament.matches import Records

ELO_PER_LOGIT = 400 / np.log(10)
REPLICATES = 500
MOST_BUNDLES = 1000  # of seeds, drawn as one
# Each player is imagined to have led each other this often, give or take (Jeffreys' prior). So one who never loses
# has a finite rating, and a few games that all went one way do not give an interval of no width.
IMAGINED_LEADS = 0.5
_NEWTON_STEPS = 100


class Standings(NamedTuple):
    scores: Array  # (players, players): how often the row finished ahead of the column, ties half; NaN if never met
    score_intervals: Array
    ratings: Array  # (players,), with a mean of 0
    rating_intervals: Array

    def matrix(self) -> dict[str, Any]:
        def plain(array: Array) -> Any:
            return np.where(np.isnan(array), np.array(None), array).tolist()

        return {"score": plain(self.scores), "score_ci": plain(self.score_intervals)}


def expected_score(lead: Any) -> Any:
    """Of a player whose rating is that much higher. A tournament fits this model at once, and the league as it goes."""
    return special.expit(lead / ELO_PER_LOGIT)


def standings(records: Records, teams: Sequence[int], players: int) -> Standings:
    """From finished games."""
    leads, generator = _leads(records, teams, players), np.random.default_rng(0)
    draws = generator.multinomial(len(leads), np.full(len(leads), 1 / len(leads)), REPLICATES)
    total, others = leads.sum(axis=0), 1 - np.eye(players)
    replicates = np.tensordot(draws, leads, axes=1)
    imagined, share = generator.gamma(IMAGINED_LEADS, size=replicates.shape) * others, 1 / (players - 1)
    # The imagined leads are spread over a player's opponents, or many of them would pull its rating to 0.
    ratings, redrawn = _fit(total[None] + share * IMAGINED_LEADS * others)[0], _fit(replicates + share * imagined)
    seeds = max(2, len(leads))
    reach = student(seeds) * np.sqrt(seeds / (seeds - 1)) * redrawn.std(axis=0)  # percentiles alone are too close
    low, high = np.quantile(redrawn, [TAIL, 1 - TAIL], axis=0)
    rating_intervals = np.stack([np.minimum(low, ratings - reach), np.maximum(high, ratings + reach)], axis=-1)
    scores, score_intervals = np.full((players, players), np.nan), np.full((players, players, 2), np.nan)
    for pair in zip(*np.nonzero(total + total.T), strict=True):
        ours, meetings = leads[:, *pair], leads[:, *pair] + leads[:, *pair[::-1]]
        scores[pair], has_met = ours.sum() / meetings.sum(), meetings > 0
        score_intervals[pair] = bounded_interval(ours[has_met] / meetings[has_met], meetings[has_met], 0, 1)
    return Standings(scores, score_intervals, ratings * ELO_PER_LOGIT, rating_intervals * ELO_PER_LOGIT)


def _leads(records: Records, teams: Sequence[int], players: int) -> Array:
    """(bundles, players, players): how often the one finished ahead of the other."""
    bundles = np.unique(records.seeds, return_inverse=True)[1] % MOST_BUNDLES
    leads = np.zeros((bundles.max() + 1, players, players))
    for ours, theirs in itertools.permutations(map(list(teams).index, set(teams)), 2):
        lead = (np.sign(records.place[:, theirs] - records.place[:, ours]) + 1) / 2
        np.add.at(leads, (bundles, records.lineups[:, ours], records.lineups[:, theirs]), lead)
    leads[:, range(players), range(players)] = 0
    return leads


def _fit(leads: Array) -> Array:
    """The likeliest strengths, in logits, for each of a stack of (players, players) tables."""
    players = leads.shape[1]
    meetings, strengths = leads + leads.swapaxes(1, 2), np.zeros(leads.shape[:2])
    for _ in range(_NEWTON_STEPS):
        expected = expected_score((strengths[:, :, None] - strengths[:, None, :]) * ELO_PER_LOGIT)
        slope, spread = (leads - meetings * expected).sum(axis=2), meetings * expected * (1 - expected)
        curvature = spread.sum(axis=2)[:, :, None] * np.eye(players) - spread + 1  # the 1 holds the mean at 0
        step = np.linalg.solve(curvature, slope[:, :, None])[:, :, 0]
        strengths += step / np.maximum(1, np.abs(step).max(axis=1, keepdims=True))
        if np.abs(step).max() < 1e-8:
            break
    return strengths
