import collections
import json
import sys

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from gridarena import InputError
from gridarena.envs.registry import make_game
from gridarena.evaluation.players.player import Scripted
from gridarena.evaluation.statistics.figures import summarize
from gridarena.evaluation.statistics.intervals import mean_interval, rate_interval
from gridarena.evaluation.tournament import matches
from tests.support import ROOT, assert_same, results_of, untrained_policy


def test_the_script_writes_results_and_a_gif_without_ray(commands, trained_run):
    arguments = (f"players=[{trained_run[0]},random]", "games=100", "out=out")
    done = commands.run(*arguments, program=[sys.executable, "-X", "importtime", ROOT / "evaluate.py"])
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "torch" in imported
    assert "ray" not in imported
    policy, random = json.loads((commands.folder / "out/results.json").read_text())["players"]
    assert (policy["name"], random["name"]) == (str(trained_run[0]), "random")
    assert policy["games"] == random["games"] == 100
    assert policy["win_rate"] + random["win_rate"] + policy["draw_rate"] == pytest.approx(1)
    assert policy["win_rate_ci"][0] < policy["win_rate"] < policy["win_rate_ci"][1]
    assert policy["win_rate"] > random["win_rate"]
    assert f"{policy['win_rate']:.1%}" in done.stdout
    assert Image.open(commands.folder / "out/game.gif").n_frames > 2


def test_policies_with_different_views_and_stacks_meet(tmp_path):
    first = untrained_policy(tmp_path / "a", "frame_stack=2", "env.head_color=false", "evaluation.env.food_reward=0.5")
    second = untrained_policy(tmp_path / "b", "env.view=planes", "model=cnn")
    found = results_of(tmp_path, f"players=[{first},{second}]")
    assert found["env"]["food_reward"] == 0.5  # the first policy's game
    assert all(player["turns_mean"] > 3 for player in found["players"])


def test_only_an_egocentric_policy_moves_to_another_board(tmp_path):
    ego, planes = untrained_policy(tmp_path / "ego"), untrained_policy(tmp_path / "planes", "env.view=planes")
    found = results_of(tmp_path, f"players=[{ego},greedy]", "env.size=[11,11]", "env.teams_count=3")
    assert (found["env"]["size"], found["players"][0]["games"]) == ([11, 11], 20)
    with pytest.raises(InputError, match="planes does not fit this game"):
        results_of(tmp_path, f"players=[{planes},greedy]", "env.size=[11,11]")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["env=battlesnake", "players=[greedy,smart]"], "'smart' is not a run.*random, greedy, flood_fill"),
        (["players=[runs/missing,greedy]"], "runs/missing holds no policy"),
        (["players=[greedy,random]"], "name the game with env="),
        (["env=pacman", "players=[random]", "env.max_steps=null"], "env.max_steps: with no limit"),
        (["env=battlesnake", "players=[greedy]", "games=0"], "games: got 0"),
        (["env=battlesnake", "players=[greedy]", "out=/dev/null/x"], "out: cannot write"),
        (["env=battlesnake", "players=[greedy,runs/none/*]"], r"runs/none/\* matches no run"),
        (["env=battlesnake", "players=[python:tests.toys.Encoder]"], "should be a class with a method act"),
        (["env=battlesnake", "players=[python:nowhere.Player]"], "cannot import 'nowhere.Player'"),
        (["env=battlesnake", "players=[llm:any]"], "battlesnake cannot be told in words"),
        (["env=battlesnake", "players=[champion:chess]"], "there is no champion:chess"),
        (["env=battlesnake", "players=[greedy]", "keep_games=[20]"], "numbered 0 to 19"),
        (["env=ffa_snake", "env.num_players=15", f"players=[{','.join(['greedy'] * 40)}]"], "at most 20,000,000"),
    ],
)
def test_bad_input(tmp_path, overrides, message):
    with pytest.raises(InputError, match=message):
        results_of(tmp_path, *overrides)


def test_a_policys_view_cannot_change_the_board(tmp_path):
    folder = untrained_policy(tmp_path / "policy")
    path = tmp_path / "policy/policy.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "view": {"size": [128, 128]}}))
    with pytest.raises(InputError, match="size does not belong in a view"):
        results_of(tmp_path, f"players=[{folder}]")


def test_a_pacman_policy_plays_another_maze_that_its_view_fits(tmp_path):
    folder = untrained_policy(tmp_path / "policy", "env=mini_pacman_with_coins")
    assert results_of(tmp_path, f"players=[{folder}]", "env=pacman_with_coins")["players"][0]["score_mean"] > 0
    with pytest.raises(InputError, match="is a policy for mini_pacman_with_coins"):
        results_of(tmp_path, f"players=[{folder}]", "env=solo_snake")


def test_a_policy_file_cannot_choose_a_function_to_call(tmp_path):
    folder = untrained_policy(tmp_path / "policy")
    path = tmp_path / "policy/policy.json"
    env = {"_target_": "os.mkdir", "path": str(tmp_path / "made")}
    path.write_text(json.dumps({**json.loads(path.read_text()), "env": env}))
    with pytest.raises(InputError, match=r"it would import os\.mkdir"):
        results_of(tmp_path, f"players=[{folder}]")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(("teams", "players"), [(2, 2), (3, 2), (4, 3), (2, 3), (1, 2)])
def test_every_player_gets_every_seat_equally_often(teams, players):
    game = make_game("battlesnake", {"teams_count": teams})
    lineups = matches.schedule(game, players, games=24, seed=0).lineups
    counts = collections.Counter((seat, player) for lineup in lineups for seat, player in enumerate(lineup))
    assert len(counts) == 2 * teams * players
    assert len(set(counts.values())) == 1
    assert (lineups[:, 0::2] == lineups[:, 1::2]).all()  # a team is never split


def test_results_do_not_depend_on_how_many_games_run_at_once(monkeypatch):
    game, players = make_game("battlesnake", {"size": (7, 7)}), [Scripted("greedy"), Scripted("random")]
    plan = matches.schedule(game, 2, games=50, seed=1)
    together = matches.play(game, players, plan)
    monkeypatch.setattr("gridarena.envs.source.Source.games_at_once", 7)
    assert_same(matches.play(game, players, plan), together)
    assert (together.turns > 0).all()


def test_a_player_against_itself_comes_out_even():
    game = make_game("battlesnake", {"size": (9, 9), "teams_count": 3})
    records = matches.play(game, [Scripted("greedy")] * 2, matches.schedule(game, 2, games=1200, seed=0))
    first, second = (summarize(game, records, player) for player in (0, 1))
    assert first["win_rate_ci"][0] < (first["win_rate"] + second["win_rate"]) / 2 < first["win_rate_ci"][1]


def test_intervals_agree_with_scipy():
    for hits in (0, 1, 37, 50):
        assert rate_interval(hits, 50) == pytest.approx(tuple(stats.binomtest(hits, 50).proportion_ci()))
    samples = np.random.default_rng(0).normal(size=9)
    assert mean_interval(samples) == pytest.approx(tuple(stats.ttest_1samp(samples, 0).confidence_interval()))
    assert mean_interval(samples[:1]) is None
