"""What a short random game tells of a user's env, for planning a run."""

import time

import pytest

from gridarena.envs.registry import make_source
from tests.custom import envs
from tests.custom.support import source_of


class Slow(envs.Solitaire):
    def step(self, action):
        time.sleep(0.002)
        return super().step(action)


def test_the_length_of_a_game_and_its_limit():
    def lengths(source):
        return source.episode_turns, source.turn_limit

    assert lengths(source_of("Quiz", rounds=7)) == (7, None)
    assert lengths(source_of("Quiz", rounds=7, _max_turns_=5)) == (5, 5)
    assert lengths(source_of("Clock")) == (1000, None)
    assert lengths(make_source({"_target_": "gymnasium.make", "id": "Clock-v0"})) == (3, 3)
    pole = make_source({"_target_": "gymnasium.make", "id": "CartPole-v1"})
    assert (10 < pole.episode_turns < 50, pole.turn_limit) == (True, 500)


def test_the_time_of_a_turn():
    assert make_source({"_target_": f"{__name__}.Slow"}).turn_seconds > 0.002
    assert make_source({"name": "solo_snake"}).turn_seconds is None


@pytest.mark.parametrize(
    ("target", "options", "hides"),
    [
        ("pettingzoo.classic.tictactoe_v3.env", {}, False),
        ("pettingzoo.classic.connect_four_v3.env", {}, False),
        ("pettingzoo.classic.rps_v2.env", {}, True),  # the second mover is not shown the first move
        ("tests.custom.envs.Nim", {}, True),  # the heap is dealt
        ("tests.custom.envs.Quiz", {"_teams_": [0, 1]}, True),
        ("tests.custom.envs.Quiz", {}, False),
    ],
)
def test_a_contest_hides_information_unless_all_moves_show_and_nothing_is_dealt(target, options, hides):
    assert make_source({"_target_": target, **options}).hides_information == hides
