"""What a short random game tells of a user's env, for planning a run."""

import time
import types

import pytest
from gymnasium.vector import SyncVectorEnv

from gridarena.envs.custom import probe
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


@pytest.mark.parametrize(("a_call", "a_game"), [(0.02, 0), (0, 0.001), (0.005, 0.0001)])
def test_a_vector_envs_turn_is_shared_among_the_games_that_it_will_have(monkeypatch, a_call, a_game):
    clock = types.SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)

    def step(env, actions, step=SyncVectorEnv.step):
        clock.now += a_call + a_game * env.num_envs
        return step(env, actions)

    monkeypatch.setattr(probe, "time", clock)
    monkeypatch.setattr(SyncVectorEnv, "step", step)
    source = make_source({"_target_": "tests.custom.test_vector.errands"})
    assert source.turn_seconds == pytest.approx(a_call / probe.VECTOR_GAMES + a_game)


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
