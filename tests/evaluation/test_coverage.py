"""How often each interval that we print covers the truth, in simulations."""

import numpy as np
import pytest
from scipy import special, stats

from gridarena.envs.registry import make_game
from gridarena.evaluation.statistics import intervals, methods
from gridarena.evaluation.statistics.figures import FEW_GAMES, summarize
from gridarena.evaluation.statistics.ratings import ELO_PER_LOGIT, standings
from gridarena.evaluation.tournament import matches

LEAST = 0.93


def covered(found, truth):
    low, high = np.moveaxis(np.array(found, float), -1, 0)
    return ((low <= truth) & (truth <= high)).mean(axis=0)


def tournament(game, strengths, games, seed, luck):
    """A team's showing is its strength plus Gumbel noise, which is Bradley and Terry's model.

    With the chance `luck`, a seed gives each player the same noise in all of its games.
    """
    records, generator = (
        matches._blank_records(matches.schedule(game, len(strengths), games, seed)),
        np.random.default_rng(seed),
    )
    players, row = records.lineups, records.numbers[:, None] % games
    own, shared = generator.gumbel(size=players.shape), generator.gumbel(size=(games, len(strengths)))[row, players]
    showing = strengths[players] / ELO_PER_LOGIT + np.where(generator.random(games)[row] < luck, shared, own)
    records.place[:] = (-showing).argsort().argsort()
    records.won[:], records.score[:] = records.place == 0, np.exp(showing / 4)
    return records


@pytest.mark.parametrize(("games", "luck"), [(10, 1), (30, 0.5), (FEW_GAMES, 1), (FEW_GAMES, 0)])
def test_the_leaderboard_with_shared_seeds(games, luck):
    game, strengths = make_game("official_battlesnake", {}), np.linspace(100, -100, 8)
    rows = [summarize(game, tournament(game, strengths, games, seed, luck), 0) for seed in range(500)]
    chance = special.expit((strengths[0] - strengths[1:]) / ELO_PER_LOGIT).mean()
    assert covered([row["win_rate_ci"] for row in rows], chance) >= LEAST
    if games >= FEW_GAMES:  # below that, the report says that it may not hold
        score = np.exp(strengths[0] / ELO_PER_LOGIT / 4) * special.gamma(0.75)
        assert covered([row["score_mean_ci"] for row in rows], score) >= LEAST
        assert covered([row["win_rate_ci"] for row in rows], chance) < 0.999
    as_if_independent = [intervals.rate_interval(round(row["win_rate"] * row["games"]), row["games"]) for row in rows]
    assert (covered(as_if_independent, chance) < 0.9) == (luck > 0)


@pytest.mark.parametrize(("teams", "games", "luck"), [(2, 20, 1), (2, FEW_GAMES, 1), (3, FEW_GAMES, 0.5), (4, 150, 0)])
def test_ratings_the_matrix_and_ranks(teams, games, luck):
    game, strengths = make_game("official_battlesnake", {"num_snakes": teams}), np.array([-250.0, -50, 0, 300])
    played = [tournament(game, strengths, games, seed, luck) for seed in range(300)]
    tables, leads = (
        [standings(each, game.teams, 4) for each in played],
        special.expit((strengths[:, None] - strengths) / ELO_PER_LOGIT),
    )
    np.testing.assert_allclose(np.mean([table.ratings for table in tables], axis=0), strengths, atol=12)
    assert LEAST <= covered([table.rating_intervals for table in tables], strengths).mean() < 0.99
    assert covered([table.score_intervals for table in tables], leads)[~np.eye(4, dtype=bool)].mean() >= LEAST
    if teams > 2:
        rank = 1 + leads[1:, 0].mean() * (teams - 1)
        assert covered([summarize(game, each, 0)["rank_mean_ci"] for each in played], rank) >= LEAST


def test_many_players_with_few_games_are_not_pulled_toward_each_other():
    game, strengths = make_game("official_battlesnake", {}), np.linspace(-600, 600, 16)
    tables = [standings(tournament(game, strengths, 20, seed, 0), game.teams, 16) for seed in range(30)]
    assert np.mean([table.ratings[-1] - table.ratings[0] for table in tables]) == pytest.approx(1200, abs=50)
    assert covered([table.rating_intervals for table in tables], strengths).mean() >= LEAST


def test_one_who_never_loses_has_a_finite_rating():
    game = make_game("official_battlesnake", {})
    table = standings(tournament(game, np.array([-2000.0, 0, 2000]), 50, 0, 0), game.teams, 3)
    assert table.scores[2, 1] == table.scores[1, 0] == 1
    assert table.ratings[0] < table.ratings[1] < table.ratings[2] < 2000
    assert 0.9 < table.score_intervals[2, 1, 0] < 0.98
    assert np.ptp(table.rating_intervals[2]) > 200


@pytest.mark.parametrize("seeds", [3, 4, 5, 6, 7, 10, 20])
def test_the_interval_across_training_seeds(seeds):
    found = [
        intervals.interquartile_interval(each).T for each in np.random.default_rng(0).normal(size=(40, 100, seeds))
    ]
    assert LEAST <= covered(np.concatenate(found), 0) < 0.99


def test_where_runs_fail_outright_it_does_not_hold_as_the_report_says():
    generator, shape = np.random.default_rng(0), (500, 3)
    runs = generator.normal(0.8, 0.05, shape) * (generator.random(shape) > 1 / 3)
    assert covered(intervals.interquartile_interval(runs).T, stats.trim_mean(runs.ravel(), 0.25)) < LEAST
    assert "fail outright" in methods.SEEDS_NOTE


@pytest.mark.parametrize(("spread", "luck", "middle"), [(0.5, 0, 0), (0.02, 1, 0), (0.3, 0.5, 4)])
def test_three_runs_that_are_judged_on_the_same_seeds(spread, luck, middle):
    game, found = make_game("solo_snake", {}), []
    for seed in range(400):
        generator, games = (
            np.random.default_rng(seed),
            [matches._blank_records(matches.schedule(game, 1, 50, 0)) for _ in range(3)],
        )
        shared, is_shared = generator.logistic(size=50), generator.random(50) < luck
        for records in games:
            records.won[:, 0] = generator.normal(middle, spread) > np.where(
                is_shared, shared, generator.logistic(size=50)
            )
        each = [summarize(game, records, 0) for records in games]
        found.append(methods._middle(game, each, summarize(game, matches.Records.join(games), 0))["win_rate_ci"])
    assert covered(found, special.expit(middle)) >= LEAST
    assert 0 <= np.min(found) < np.max(found) <= 1


@pytest.mark.parametrize(("ours", "theirs"), [(3, 3), (3, 8), (10, 10)])
@pytest.mark.parametrize("lead", [0, 0.5, 1, 2, 3])
def test_the_probability_of_improvement(ours, theirs, lead):
    generator = np.random.default_rng(0)
    found = [
        intervals.improvement(generator.normal(lead, size=ours), generator.normal(size=theirs))[1] for _ in range(1000)
    ]
    assert covered(found, special.ndtr(lead / np.sqrt(2))) >= LEAST


def test_they_agree_with_rliable():
    """The right values are those of rliable's `probability_of_improvement` and `aggregate_iqm`."""
    ours, theirs = np.array([0.61, 0.55, 0.72, 0.55, 0.8, 0.4, 0.66, 0.9]), np.array([0.5, 0.55, 0.3, 0.7, 0.61])
    assert intervals.improvement(ours, theirs)[0] == pytest.approx(0.7125)
    assert intervals.interquartile_mean(ours) == pytest.approx(0.635)
    assert intervals.interquartile_mean(np.array([0, 0.9, 0.9])) == pytest.approx(0.6)
    for count in range(1, 14):
        runs = np.random.default_rng(count).exponential(size=(5, count))
        assert intervals.interquartile_mean(runs) == pytest.approx(stats.trim_mean(runs, 0.25, axis=1))


def test_games_on_seeds_of_their_own_get_the_exact_binomial_interval():
    for hits in (0, 1, 37, 50):
        exact = tuple(stats.binomtest(hits, 50).proportion_ci())
        assert intervals.seed_interval(1.0 * (np.arange(50) < hits), np.arange(50), (0, 1)) == pytest.approx(exact)
