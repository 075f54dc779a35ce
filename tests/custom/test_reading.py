"""How a user's env is read, and what is said when it breaks its own contract."""

import gc
import random
import re
import weakref

import numpy as np
import pytest
import torch

import gridarena
from gridarena import InputError
from gridarena.envs.registry import make_source
from gridarena.envs.sim.array_simulator import ArraySimulator
from tests.custom import envs
from tests.custom.support import HERE, custom, random_games, source_of
from tests.support import assert_same, collected, make_collector, make_task, read_csv, results_of


def first_observation(source, frames=1):
    simulator = source.simulator(1)
    observation = simulator.observer(frames).observation
    simulator.reset(np.arange(1), np.array([3]))
    return [part[0, 0] for part in observation]


def test_every_copy_gets_all_options():
    task = make_task(*custom("Configured", "env.table.rounds=2", "env.name=abcde"))
    assert random_games(task.source).turns.tolist() == [7] * 6
    assert (task.config.env["table"], task.config.env["name"]) == ({"rounds": 2}, "abcde")


def test_an_image_is_the_same_planes_wherever_it_is():
    sources = source_of("OnScreen"), source_of("WithDashboard"), source_of("AsTorchHasIt")
    answer = np.random.default_rng(3).integers(3)
    for source in sources:
        assert (source.inputs.shape, source.inputs.high) == ((3, 6, 9), 255)
        assert_same(first_observation(source)[0], envs.screen(answer).transpose(2, 0, 1))
        assert "as an image of 6x9 with 3 channels" in source.describe()[1]
    assert first_observation(sources[1])[1].tolist() == [1] + [0] * 8 + [1, 0]  # the round, and who it is
    assert "leaves out the observation['words']" in sources[1].describe()[1]


def test_one_of_our_games_in_a_wrapper_is_read_as_it_is_without():
    game = make_source({"name": "solo_snake", "width": 6, "height": 5, "view": "egocentric", "hints": True})
    wrapped = source_of("snake_in_a_wrapper")
    assert wrapped.inputs == game.inputs
    assert game.inputs.features
    assert_same(first_observation(wrapped, frames=2), first_observation(game, frames=2))


def test_wrappers_fit_our_games_too():
    source = make_source({"name": "battlesnake", "wrappers": [{"_target_": f"{HERE}.Tipped", "tip": 100}]})
    assert not isinstance(source.simulator(1), ArraySimulator)
    assert (source.teams, random_games(source).returns.min() > 90) == ([0, 0, 1, 1], True)


@pytest.mark.parametrize(("name", "returns"), [("Pension", {0, 7}), ("Latecomer", {7})])
def test_a_reward_to_an_absent_agent_counts(name, returns):
    task = make_task(*custom(name, "env._teams_=[0,1]"))
    records = random_games(source_of(name, _teams_=[0, 1]), games=20)
    assert (set(records.returns[:, 0]), set(records.returns[:, 1])) == (returns, {4})
    assert_same(records.won[:, 0], records.returns[:, 0] == 7)
    figures = make_collector(task).collect().metrics.means()
    assert figures["game/bob/return"] == 4
    assert figures["game/ann/return"] == pytest.approx(np.mean(list(returns)), abs=2.5 * (name == "Pension"))


@pytest.mark.parametrize(
    ("name", "player"), [("OnScreen", "Scholar"), ("Shifted", "Scholar"), ("Dial", "Tuner")], ids=str
)
def test_a_users_player_speaks_the_envs_own_language(tmp_path, name, player):
    found = results_of(tmp_path, *custom(name), f"players=[python:{HERE}.{player}]")
    assert found["players"][0]["return_mean"] == pytest.approx(4)


@pytest.mark.parametrize(
    ("part", "value", "message"),
    [
        ("mask", [1, 1], "turn 2: the action mask is [1, 1], but Discrete(3) needs 3 entries"),
        ("all", [0.0], "turn 2: the observation has the shape (1,), but its space is Box(0.0, 1.0, (3,)"),
        ("all", None, "turn 2: the observation is None, but its space is Box("),
        ("entry", "inf", "turn 2: the observation holds inf, but a network needs finite numbers"),
        ("reward", None, "turn 3: the reward is None, but it should be a finite number"),
        ("reward", "nan", "turn 3: the reward is nan, but it should be a finite number"),
        ("reward", [1, 2], "turn 3: the reward is [1, 2], but"),
    ],
)
def test_a_broken_contract_is_one_message(part, value, message):
    with pytest.raises(InputError, match=f"^{HERE}.Faulty, ann, {re.escape(message)}[^\n]*$"):
        source_of("Faulty", part=part, value=value)


@pytest.mark.parametrize(
    ("part", "value", "message"),
    [("mask", [0, 0, 0], "the action mask allows nothing"), ("entry", 50, "the observation holds 50, outside its")],
)
def test_what_can_be_played_through_is_one_warning(part, value, message):
    source = source_of("Faulty", part=part, value=value, _teams_="one")
    assert random_games(source).turns.tolist() == [4] * 6
    (warning,) = source.warnings.values()
    assert warning.startswith(f"{HERE}.Faulty, ann, turn 2: {message}")


def test_a_bug_shows_the_users_own_frames_alone():
    with pytest.raises(InputError, match="turn 3: ZeroDivisionError") as raised:
        source_of("Faulty", part="bug", value=0, wrappers=[{"_target_": "supersuit.clip_reward_v0"}])
    assert set(re.findall('File "(.*)"', str(raised.value))) == {envs.__file__}


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("OldStep", {}, "its step returned 4 values, but it should return five"),
        ("OldReset", {}, r"write it as reset\(self, seed=None, options=None\)"),
        ("Anonymous", {}, "it has no possible_agents"),
        ("Scholar", {}, "it made a Scholar, but it should make a PettingZoo or Gymnasium env"),
        ("ForgetfulNim", {}, "gives a reward that was never in `rewards`"),
        ("Quiz", {"_team_": [0, 1]}, "env._team_: unknown key"),
        ("Quiz", {"_layout_": "flat"}, "env._layout_: got 'flat', but it should be channels_last or channels_first$"),
        ("Quiz", {"_teams_": [0, 2]}, "without gaps"),
        ("Quiz", {"_teams_": "two"}, "env._teams_: got 'two', but it should be one, each, roles, or a list"),
        ("Quiz", {"wrappers": [{"tip": 1}]}, "env.wrappers.0._target_: cannot import None"),
        ("Chase", {"_roles_": "one"}, "cat_0 and mouse_0 have different spaces"),
    ],
)
def test_another_api_gets_one_line_on_what_to_change(name, options, message):
    with pytest.raises(InputError, match=f"^[^\n]*{message}[^\n]*$"):
        source_of(name, **options)


@pytest.mark.parametrize(
    ("info", "is_read"),
    [
        ({"alive": 0, "cost": {"tea": 2}}, False),
        ({"alive": True, "cost": 2}, True),
        ({"cost": 2, "_infos_": False}, False),
    ],
)
def test_only_a_boolean_alive_and_a_numeric_cost_are_ours(info, is_read):
    source = source_of("Chatty", **info)
    records = random_games(source)
    assert (source.has_costs, records.costs.max(), records.returns.max() > 0) == (is_read, 8 * is_read, True)
    assert ("env._infos_=false" in "".join(source.describe())) == is_read


@pytest.mark.parametrize("reseeds", [False, True])
def test_the_global_generators_are_each_games_own(reseeds):
    def draws_around(function):
        for seed in (np.random.seed, random.seed, torch.manual_seed):
            seed(5)
        return function(), (np.random.rand(), random.random(), torch.rand(()).item())

    source = source_of("Superstitious", reseeds=reseeds)
    many, draws = draws_around(lambda: random_games(source, games=30))
    assert draws == draws_around(list)[1]
    source.games_at_once = 4
    assert_same(many.returns, random_games(source, games=30).returns)
    task = make_task(*custom("Superstitious", f"env.reseeds={reseeds}"))
    assert_same(rows := collected(task), collected(task))
    assert len(np.unique(rows["planes"][rows["turns"] == 0], axis=0)) == (1 if reseeds else 3)


def test_copies_may_share_the_array_that_they_answer_in():
    assert_same(collected(make_task(*custom("Thrifty"))), collected(make_task(*custom("Solitaire"))))


def test_an_env_that_ignores_its_seed_has_no_replays(tmp_path):
    results_of(tmp_path, *custom("Unseeded"), "players=[random]", "gif=true")
    assert not (tmp_path / "out/replays").exists()


def test_a_replay_is_its_game_even_if_the_env_seldom_draws(tmp_path, monkeypatch):
    monkeypatch.setenv("GRIDARENA_TRUST", HERE)
    results_of(tmp_path, *custom("Jackpot", "env._teams_=one"), f"players=[python:{HERE}.Scholar]", "keep_games=[3]")
    replay = gridarena.load_replay(tmp_path / "out/replays/3.json")
    last = list(replay.play_back(replay.game.simulator(1)))[-1]
    assert float(read_csv(tmp_path / "out/games.csv")[3]["bob.score"]) == last.rewards[0, 1] > 0


def test_a_restored_game_keeps_its_time_limit():
    simulator, first = make_source({"_target_": "gymnasium.make", "id": "Clock-v0"}).simulator(1), np.arange(1)
    simulator.reset(first, first)
    simulator.step(moves := simulator.blank_moves())
    simulator.restore(first, simulator.snapshot(first))
    assert [simulator.step(moves).ended[0] for _ in range(2)] == [False, True]


def test_an_agent_may_be_shown_nothing_out_of_turn():
    assert make_collector(make_task(*custom("SecretNim"))).collect().agent_steps == 16 * 16


def test_closed_envs_are_freed():
    source = source_of("OnScreen", wrappers=[{"_target_": "supersuit.frame_stack_v1", "stack_size": 2}])
    (simulator := source.simulator(1)).reset(np.arange(1), np.arange(1))
    inside = weakref.ref(simulator._copies[0].env.unwrapped)
    simulator.close()
    gc.collect()
    assert inside() is None


def test_an_endless_env_is_cut_off_and_says_so():
    source = source_of("Quiz", rounds=None)
    records = random_games(source, games=1)
    assert (records.turns.tolist(), records.truncated.tolist()) == ([1000], [True])
    assert "env._max_turns_" in source.warnings["limit"]
    source = source_of("Quiz", rounds=None, _max_turns_=7)
    assert random_games(source).turns.tolist() == [7] * 6
    assert not source.warnings


@pytest.mark.parametrize("name", ["Nim", "converted_nim"])
def test_in_turns_only_the_mover_acts_and_its_stack_has_only_its_own_turns(name):
    task = make_task(*custom(name, "frame_stack=2", "algo.rollout=3"))
    assert task.source.teams == [0, 1]
    collector, seen = make_collector(task), {}
    for _ in range(4):
        assert collector.collect().agent_steps == 16 * 3
        steps, (planes, features, _) = collector.trajectory.steps, collector.trajectory.observations
        assert_same(features[steps.observed][:, -1], steps.waiting[steps.observed])
        for turn, game, seat in np.argwhere(steps.observed):
            before, now = planes[turn, game, seat].reshape(2, -1)
            if steps.acted[turn, game, seat]:
                assert not before.any() or before.argmax() == seen[game, seat]
                seen[game, seat] = now.argmax()
            elif turn == 3:  # the one that waits sees the heap as it is now
                assert now.argmax() == planes[turn, game, 1 - seat, 9:].argmax()
    assert not task.source.warnings


def test_roles_come_from_names_and_spaces():
    assert [(role.name, role.seats) for role in source_of("Chase").roles] == [("cat", (0,)), ("mouse", (1, 2))]
    assert not source_of("Quiz").roles
    talkers = make_source({"_target_": "mpe2.simple_speaker_listener_v4.parallel_env"})
    assert ([role.name for role in talkers.roles], talkers.teams) == (["speaker", "listener"], [0, 0])
