"""Teams of several players: in a tournament, in cross-play and in training."""

from typing import ClassVar

import numpy as np
import pytest

import gridarena
from gridarena import InputError
from gridarena.evaluation.players.roster import expanded, members_of
from gridarena.training.collect.league import League
from gridarena.training.collect.seating import NOBODY
from gridarena.training.initialization import initial_weights
from tests.custom.envs import Quiz
from tests.support import (
    LEAGUE,
    TINY,
    assert_same,
    make_collector,
    make_task,
    read_csv,
    results_of,
    rows_of,
    untrained_policy,
)


class Lanes(Quiz):
    """Both earn 1 whenever they agree."""

    possible_agents: ClassVar = ["driver_0", "driver_1"]

    def step(self, actions):
        observations, rewards, *rest = super().step(actions)
        return observations, dict.fromkeys(rewards, float(len(set(actions.values())) == 1)), *rest


class Left:
    def act(self, observation, info):
        return 0


class AlsoLeft(Left):
    pass


class Upwards(Left):
    view: ClassVar = {"view": "planes"}  # of Battlesnake, which does not turn with the snake


class Right:
    def act(self, observation, info):
        return 2


LANES = "env=custom", f"env._target_={__name__}.Lanes"
LEFT, ALSO_LEFT, RIGHT, UPWARDS = (f"python:{__name__}.{name}" for name in ("Left", "AlsoLeft", "Right", "Upwards"))


def test_a_teams_seats_take_its_members_in_turn(tmp_path):
    game = "env=battlesnake", "env.team_snakes_count=3", "replays=2"
    found = results_of(tmp_path, *game, f"players=[{UPWARDS}+champion,flood_fill]")
    assert [row["name"] for row in found["players"]] == [f"{UPWARDS}+champion", "flood_fill"]
    for game in read_csv(tmp_path / "out/games.csv"):
        teams = [[game[f"snake_{team}_{member}.player"] for member in range(3)] for team in range(2)]
        assert sorted(teams) == [["flood_fill"] * 3, [UPWARDS, "champion", UPWARDS]]
    replay = gridarena.load_replay(tmp_path / "out/replays/0.json")
    first, third = (seat for seat, name in enumerate(replay.players) if name == UPWARDS)
    assert not replay.moves[0, [first, third]].any()
    assert replay.moves[:, first + 1].any()


def test_a_player_with_itself_is_that_player(tmp_path):
    game = "env=battlesnake", "env.max_steps=60"
    rows = [
        results_of(tmp_path, *game, f"players=[{name},greedy]")["players"][0] for name in ("random", "random+random")
    ]
    assert rows[0] | {"name": ""} == rows[1] | {"name": ""}


def test_a_plus_in_a_path_parts_nothing_and_a_star_stands_for_each_match(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("lr=1e+3/a", "lr=1e+3/b"):
        (tmp_path / name / "policy").mkdir(parents=True)
    assert members_of("lr=1e+3/a") == ["lr=1e+3/a"]
    assert members_of("search:lr=1e+3/a@5 + greedy+lr=1e+3/b") == ["search:lr=1e+3/a@5", "greedy", "lr=1e+3/b"]
    assert members_of("llm:command-r+") == ["llm:command-r+"]
    assert expanded("greedy+lr=1e+3/*") == ["greedy+lr=1e+3/a", "greedy+lr=1e+3/b"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["env=ffa_snake", "players=[greedy+random]"], r"greedy\+random needs a team of 2 seats, and the largest in"),
        (["env=battlesnake", "players=[greedy+]"], "a player on each side"),
        (["env=battlesnake", "players=[greedy+nobody]"], "'nobody' is not a run"),
        (["env=battlesnake", "players=[greedy]", "cross_play=true"], "it pairs 2 to 16 players, and got 1"),
        (["env=battlesnake", "players=[greedy+random,greedy]", "cross_play=true"], "it mixes the teams itself"),
        (["env=solo_snake", "players=[greedy,random]", "cross_play=true"], "^cross_play: .* needs a team of 2"),
    ],
)
def test_bad_teams(tmp_path, overrides, message):
    with pytest.raises(InputError, match=message):
        results_of(tmp_path, *overrides)


def test_cross_play_in_a_cooperative_env_goes_by_return(tmp_path, capsys):
    found = results_of(tmp_path, *LANES, f"players=[{LEFT},{ALSO_LEFT},{RIGHT}]", "cross_play=true")["cross_play"]
    assert (found["figure"], found["against"]) == ("return_mean", [])
    assert found["matrix"] == [[4, 4, 0], [4, 4, 0], [0, 0, 4]]
    assert [found[key] for key in ("own", "strange", "gap")] == pytest.approx([4, 4 / 3, 8 / 3])
    assert len(read_csv(tmp_path / "out/cross_play.csv")) == 9
    assert "Own and strange partners" in capsys.readouterr().out


def test_each_cell_of_cross_play_is_that_teams_own_result(tmp_path):
    game = "env=battlesnake", "env.max_steps=200", "games=40"
    found = results_of(tmp_path, *game, "players=[flood_fill,random]", "against=[greedy]", "cross_play=true")
    alone = results_of(tmp_path, *game, "players=[random+flood_fill,greedy]")["players"][0]
    cross = found["cross_play"]
    assert (cross["matrix"][1][0], cross["matrix_ci"][1][0]) == (alone["win_rate"], alone["win_rate_ci"])
    assert cross["gap"] == pytest.approx((np.array(cross["matrix"]) * [[1, -1], [-1, 1]]).sum() / 2)
    assert cross["gap_ci"][0] < cross["gap"] < cross["gap_ci"][1]


@pytest.mark.parametrize("replay", [0, 0.5])
def test_a_teammate_keeps_its_seats_and_is_not_learnt_from(replay):
    others = *LEAGUE, "opponents.past_policies=0", f"opponents.teammates=[{UPWARDS},past]"
    task = make_task(*others, "env.team_snakes_count=3", f"replay.fraction={replay}", "opponents.freeze_every_steps=1")
    league, collector = League(task.config.opponents), make_collector(task)
    simulator, seating, advance = collector.simulator, collector.seating, collector.simulator.advance
    (upwards,) = (each.number for each in league.opponents() if each.name == UPWARDS)
    kinds, learner_moves = set(), []

    def watch(moves):
        learner_moves.append((simulator.acting & seating.learning).sum())
        for game, (opponent, teammate) in enumerate(zip(seating.opponent, seating.teammate, strict=True)):
            own = seating.learning[game].reshape(2, 3)
            kinds.add((opponent != NOBODY, teammate != NOBODY, *sorted(own.sum(axis=1).tolist())))
            helping = (~own & own.any(axis=1, keepdims=True)).ravel() & simulator.acting[game]
            assert teammate != upwards or not moves[game, helping].any()
            assert (retried := collector._retried[game]) < 0 or seating.learning[game, retried]
        return advance(moves)

    simulator.advance, rows = watch, 0
    for iteration in range(12):
        league.recruit(lambda: initial_weights(task), iteration)
        summary = collector.collect(league.opponents())
        league.record(summary.scores, summary.opponents_in_play)
        rows += len(rows_of(collector)["actions"])
    assert rows == sum(learner_moves)
    assert kinds == {(False, False, 3, 3), (False, True, 1, 1), (True, False, 0, 3), (True, True, 0, 1)}
    assert league.metrics().keys() == {"league/greedy/score", "league/size"}
    assert sum(each.is_teammate and each.chance > 0 for each in league.opponents()) == 3


@pytest.mark.parametrize(("partner", "lane"), [(LEFT, 0), (RIGHT, 2)])
def test_the_learner_takes_up_its_partners_convention(tmp_path, partner, lane):
    settings = *TINY, *LANES, f"opponents.teammates=[{partner}]", "algo.lr=0.01", "stop.steps=3000"
    policy = gridarena.train(*settings, f"run_dir={tmp_path}/run").policy
    observations, infos = policy.make_env().reset(seed=0)
    assert all(each[lane] > 0.8 for each in policy.probabilities(observations, infos).values())


def test_a_run_with_teammates_and_a_mixed_opponent_resumes_exactly(tmp_path):
    other = untrained_policy(tmp_path / "other", "model=gru")
    same = *TINY, f"opponents.teammates=[{other},past]", f"opponents.players=[{other}+greedy]"
    same += "algo.anneal_steps=3000", "opponents.freeze_every_steps=500", "evaluation.every_seconds=null"
    whole, _ = (
        gridarena.train(*same, f"run_dir={tmp_path / name}", f"stop.steps={steps}")
        for name, steps in (("whole", 3000), ("parts", 1500))
    )
    (tmp_path / "other").rename(tmp_path / "gone")
    assert_same(whole.policy.weights, gridarena.train(f"run_dir={tmp_path}/parts", "stop.steps=3000").policy.weights)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["env=ffa_snake", "opponents.teammates=[greedy]"], "no team of ffa_snake has a second seat"),
        (["opponents.teammates=[nobody]"], "^opponents.teammates: 'nobody' is not a run"),
        (["algo=rllib_ppo", "opponents.teammates=[past]"], "^opponents.teammates: .* use algo=ppo"),
    ],
)
def test_bad_teammates(overrides, message):
    with pytest.raises(InputError, match=message):
        make_task(*overrides)
