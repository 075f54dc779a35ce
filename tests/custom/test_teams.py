"""Finding an env's teams from its rewards."""

import itertools

import numpy as np
import pytest

from gridarena import InputError
from gridarena.envs.custom.rivalry import find_teams
from gridarena.envs.registry import make_source
from tests.custom import envs
from tests.custom.support import source_of

TURNS = 6


def noise(rng, seats, turns=TURNS):
    return rng.normal(size=(turns, seats))


def with_prize(game, prize):
    game[-1] += prize
    return game


def own_tasks(rng):
    return 1.0 * (rng.random((TURNS, 3)) < 0.3)


def rare_own_tasks(rng):
    return 1.0 * (rng.random((50, 2)) < 0.0005)


def own_tasks_marked_at_the_end(rng):
    return with_prize(np.zeros((TURNS, 2)), rng.choice([1, -1], 2, p=[0.2, 0.8]))


def shared_and_own(rng):
    return noise(rng, 1) + 0.5 * noise(rng, 3)


def rare_shared_prize(rng):
    return with_prize(np.full((TURNS, 2), -0.01), rng.random() < 0.005)


def rare_zero_sum_prize(rng):
    """A draw costs both."""
    return with_prize(np.full((TURNS, 2), -0.01), [1, -1] if rng.random() < 0.005 else -0.5)


def own_tasks_and_a_winner(rng):
    return with_prize(0.2 * noise(rng, 2, turns=40), rng.permutation([1, -1]))


def free_for_all(rng):
    return with_prize(np.zeros((TURNS, 4)), rng.permutation([3, -1, -1, -1]))


def shared_out(rng):
    return rng.dirichlet(np.ones(3), TURNS)


def two_against_two(rng):
    return with_prize(0.05 * noise(rng, 4), rng.choice([1, -1]) * np.array([1, -1, 1, -1]))


def race(rng):
    """The first to arrive gets 1, and mostly nobody does."""
    is_won = rng.random() < 0.1
    return with_prize(np.zeros((rng.integers(2, 9) if is_won else 9, 2)), is_won * rng.permutation([1, 0]))


def crashes(rng):
    """It ends when one or both have crashed."""
    return with_prize(np.zeros((rng.integers(2, 9), 2)), [[-1, -1], [-1, 1], [1, -1]][rng.integers(3)])


def long_way_round(rng):
    """All pay for every turn, until they arrive."""
    return np.full((rng.integers(2, 9), 2), -1.0)


def hunt(rng):
    """Each of two hunters is paid for its own catches."""
    catches = 1.0 * (rng.random((TURNS, 2)) < 0.1)
    return np.c_[10 * catches, -catches.sum(axis=1)]


def two_roles_against_a_third(rng):
    return noise(rng, 1) * [1, 1, -1] + 0.3 * noise(rng, 3)


@pytest.mark.parametrize(
    ("play", "roles", "teams"),
    [
        (own_tasks, "aaa", [0, 0, 0]),
        (own_tasks, "abb", [0, 1, 1]),
        (rare_own_tasks, "aa", [0, 0]),
        (own_tasks_marked_at_the_end, "aa", [0, 0]),
        (shared_and_own, "aab", [0, 0, 0]),
        (rare_shared_prize, "ab", [0, 0]),
        (rare_zero_sum_prize, "aa", [0, 1]),
        (own_tasks_and_a_winner, "aa", [0, 1]),
        (free_for_all, "aaaa", [0, 1, 2, 3]),
        (shared_out, "aaa", [0, 1, 2]),
        (two_against_two, "aaaa", [0, 1, 0, 1]),
        (two_against_two, "aabb", [0, 1, 0, 1]),
        (race, "aa", [0, 1]),
        (crashes, "aa", [0, 1]),
        (long_way_round, "aa", [0, 0]),
        (hunt, "aab", [0, 0, 1]),
        (two_roles_against_a_third, "abc", [0, 0, 1]),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_each_kind_of_rewards_is_read_rightly_whatever_the_luck(play, roles, teams):
    source = source_of("Quiz", _teams_="one")
    for seed in range(20):
        games = map(play, itertools.repeat(np.random.default_rng(seed), 5000))
        assert find_teams(source, roles, [next(games)], games) == teams, seed


def test_a_rare_final_prize_that_has_never_gone_to_both_is_open():
    rng = np.random.default_rng(0)
    games = [with_prize(np.zeros((TURNS, 2)), (game % 50 == 0) * rng.permutation([1, 0])) for game in range(500)]
    with pytest.raises(InputError, match=r"env\._teams_"):
        find_teams(source_of("Quiz"), "aa", games[:1], games[1:])


@pytest.mark.parametrize("pay", [np.zeros, np.ones, np.random.default_rng(0).random], ids=["none", "fixed", "own"])
def test_a_crash_that_ends_the_game_and_makes_no_winner_is_open(pay):
    rng = np.random.default_rng(0)
    games = [with_prize(0.1 * pay((rng.integers(2, 20), 2)), rng.permutation([-1, 0])) for _ in range(200)]
    with pytest.raises(InputError, match=r"env\._teams_"):
        find_teams(source_of("Quiz"), "aa", games[:1], games[1:])


class Ambush(envs.Quiz):
    """Both pay 0.01 a round, and Ann wins 1 from Bob with `rounds` right answers in a row."""

    steps = 0

    def step(self, actions):
        Ambush.steps += 1
        self.hits = (self.hits if self.round else 0) + (actions["ann"] == self.answer)
        observations, _, *rest = super().step(actions)
        prize = float(self.hits == self.rounds)
        return observations, {"ann": prize - 0.01, "bob": -prize - 0.01}, *rest


AMBUSH = {"_target_": f"{__name__}.Ambush"}


def test_a_rare_prize_is_looked_for_once():
    Ambush.steps = 0
    source = make_source(AMBUSH | {"rounds": 6})
    assert (source.teams, source.config()["_teams_"], 200 < Ambush.steps < 25_000) == ([0, 1], "each", True)
    Ambush.steps = 0
    assert (make_source(source.config()).teams, Ambush.steps < 200) == ([0, 1], True)


@pytest.mark.parametrize(("limit", "value"), [("TURNS", 800), ("SECONDS", 0)])
def test_what_stays_open_stops_and_names_the_key(monkeypatch, limit, value):
    monkeypatch.setattr(f"gridarena.envs.custom.probe.LONG_LOOK_{limit}", value)
    with pytest.raises(InputError, match=r"rewards of \d{3} turns .* Set env\._teams_ to one, each or roles"):
        make_source(AMBUSH | {"rounds": 20})
    assert make_source(AMBUSH | {"rounds": 20, "_teams_": "each"}).teams == [0, 1]


def test_what_was_found_fits_a_variant_with_more_agents():
    found = source_of("Relay").config()
    assert found["_teams_"] == "one"
    assert make_source(found, {"count": 3}).teams == [0, 0, 0]
    assert source_of("Chase").config()["_teams_"] == "roles"


@pytest.mark.parametrize(
    ("env", "teams"),
    [
        ({"_target_": "pettingzoo.classic.rps_v2.parallel_env"}, "each"),
        ({"_target_": "mpe2.simple_spread_v4.parallel_env"}, "one"),
        ({"_target_": "mpe2.simple_tag_v4.parallel_env"}, "roles"),
        ({"_target_": "gymnasium.make", "id": "lbforaging:Foraging-2s-8x8-2p-2f-coop-v3"}, "one"),
    ],
    ids=str,
)
def test_other_peoples_envs(env, teams):
    assert make_source(env).config()["_teams_"] == teams
