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
from gridarena.envs.source import Source
from gridarena.evaluation.statistics.intervals import TAIL, Interval, bounded_interval, student
from gridarena.evaluation.tournament.matches import Records

ELO_PER_LOGIT = 400 / np.log(10)
REPLICATES = 500
MOST_BUNDLES = 1000  # of seeds, drawn as one
# Each player is imagined to have led each other this often, give or take (Jeffreys' prior). So one who never loses
# has a finite rating, and a few games that all went one way do not give an interval of no width.
IMAGINED_LEADS = 0.5
_NEWTON_STEPS = 100


class Rating(NamedTuple):
    value: float
    error: float = 0.0
    """Its standard error."""

    @property
    def interval(self) -> Interval:
        reach = float(special.ndtri(1 - TAIL)) * self.error
        return self.value - reach, self.value + reach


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
    """Of a player whose rating is that much higher."""
    return special.expit(lead / ELO_PER_LOGIT)


def fitted_ratings(leads: Array) -> Array:
    """From how often each player finished ahead of each other. They have a mean of 0."""
    return np.asarray(_fit(leads[None] + _spread(IMAGINED_LEADS * (1 - np.eye(len(leads)))))[0] * ELO_PER_LOGIT)


def leads_of(source: Source, records: Records) -> Array:
    """From a schedule of two players: how far player 0 was ahead in each game, from 0 to 1, with ties as half.

    Where the teams differ, a sample is a block of games in which both have held every team. Player 0 is ahead in the
    teams with which it had the higher return.
    """
    teams = source.team_count
    firsts = [list(source.teams).index(team) for team in range(teams)]
    is_ours = records.lineups[:, firsts] == 0
    if source.has_winner:
        place, pairs = records.place[:, firsts], is_ours[:, :, None] & ~is_ours[:, None, :]
        ahead = (np.sign(place[:, None, :] - place[:, :, None]) * pairs).sum(axis=(1, 2)) / pairs.sum(axis=(1, 2))
        return np.asarray((ahead + 1) / 2)
    games = len(is_ours) // teams * teams
    returns = records.returns @ np.equal.outer(source.teams, range(teams))
    returns, is_ours = (each[:games].reshape(-1, teams, teams) for each in (returns, is_ours))
    ours, theirs = ((returns * own).sum(axis=1) / own.sum(axis=1) for own in (is_ours, ~is_ours))
    return np.asarray((np.sign(ours - theirs) * ~np.isclose(ours, theirs, atol=0) + 1).mean(axis=1) / 2)


def performance(leads: Sequence[Array], opponents: Sequence[Rating]) -> Rating:
    """The rating that expects these `leads_of` over rated opponents, each of which counts the same.

    All have been met on the same seeds, from the first on. The error allows for the luck that this makes them share,
    and for that of the opponents' own ratings.
    """
    theirs, errors = np.transpose(opponents)
    imagined = IMAGINED_LEADS / len(opponents)
    games = np.array([len(each) for each in leads]) + 2 * imagined
    scores = (np.array([each.sum() for each in leads]) + imagined) / games
    each_alone = theirs + ELO_PER_LOGIT * special.logit(scores)
    low, high = each_alone.min(), each_alone.max()
    while high - low > 1e-6:
        middle = (low + high) / 2
        low, high = (middle, high) if expected_score(middle - theirs).sum() < scores.sum() else (low, middle)
    slopes = expected_score(low - theirs) * expected_score(theirs - low)
    luck = np.zeros(max(map(len, leads)))
    for own, score, count in zip(leads, scores, games, strict=True):
        luck[: len(own)] += (own - score) / count
    own_error = ELO_PER_LOGIT * np.sqrt(max(luck @ luck, (slopes / games).sum())) / slopes.sum()
    return Rating(float(low), float(np.hypot(own_error, slopes @ errors / slopes.sum())))


def standings(records: Records, teams: Sequence[int], players: int) -> Standings:
    """From finished games."""
    leads, generator = _leads(records, teams, players), np.random.default_rng(0)
    draws = generator.multinomial(len(leads), np.full(len(leads), 1 / len(leads)), REPLICATES)
    total, replicates = leads.sum(axis=0), np.tensordot(draws, leads, axes=1)
    imagined = generator.gamma(IMAGINED_LEADS, size=replicates.shape) * (1 - np.eye(players))
    ratings, redrawn = fitted_ratings(total), _fit(replicates + _spread(imagined)) * ELO_PER_LOGIT
    seeds = max(2, len(leads))
    reach = student(seeds) * np.sqrt(seeds / (seeds - 1)) * redrawn.std(axis=0)  # percentiles alone are too close
    low, high = np.quantile(redrawn, [TAIL, 1 - TAIL], axis=0)
    rating_intervals = np.stack([np.minimum(low, ratings - reach), np.maximum(high, ratings + reach)], axis=-1)
    scores, score_intervals = np.full((players, players), np.nan), np.full((players, players, 2), np.nan)
    for pair in zip(*np.nonzero(total + total.T), strict=True):
        ours, meetings = leads[:, *pair], leads[:, *pair] + leads[:, *pair[::-1]]
        scores[pair], has_met = ours.sum() / meetings.sum(), meetings > 0
        score_intervals[pair] = bounded_interval(ours[has_met] / meetings[has_met], meetings[has_met], 0, 1)
    return Standings(scores, score_intervals, ratings, rating_intervals)


def _spread(imagined: Array) -> Array:
    """Over a player's opponents, or many of them would pull its rating to 0."""
    return np.asarray(imagined / max(1, imagined.shape[-1] - 1))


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
