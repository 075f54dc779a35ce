"""Tables, training seeds, resuming and spreading."""

import json
import shutil

import numpy as np
import pytest
import yaml
from scipy import stats

import gridarena
from gridarena.envs.registry import make_game
from gridarena.evaluation.players.player import Scripted
from gridarena.evaluation.statistics.intervals import interquartile_mean
from gridarena.evaluation.statistics.ratings import standings
from gridarena.evaluation.tournament import matches, tournament
from tests.support import assert_same, read_csv, results_of, two_methods, untrained_policy

SMALL = ("env=battlesnake", "env.size=[7,7]")


@pytest.mark.parametrize("game", [("battlesnake", {"size": (7, 7)}), ("ffa_snake", {"num_players": 3})])
def test_a_player_against_itself_is_even_within_its_intervals(game):
    game, players = make_game(*game), [Scripted("greedy")] * 2
    played = (matches.play(game, players, matches.schedule(game, 2, games=120, seed=seed)) for seed in range(100))
    tables = [standings(records, game.teams, 2) for records in played]
    for even, intervals in (
        (0.5, [each.score_intervals[0, 1] for each in tables]),
        (0, [each.rating_intervals[0] for each in tables]),
    ):
        assert np.mean([low < even < high for low, high in intervals]) >= 0.93
    assert np.mean([each.scores[0, 1] for each in tables]) == pytest.approx(0.5, abs=0.01)


def test_the_files_agree_and_names_stay_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    untrained_policy(tmp_path / "=cmd()")
    found = results_of(tmp_path, *SMALL, "players=[flood_fill,=cmd(),python:tests.toys.Hugger]")
    games, pairs, players = (read_csv(tmp_path / f"out/{name}.csv") for name in ("games", "matrix", "players"))
    assert [row["name"] for row in players] == ["flood_fill", "'=cmd()", "python:tests.toys.Hugger"]
    assert (len(games), len(pairs)) == (60, 6)
    assert float(pairs[0]["score"]) == found["matrix"]["score"][0][1] > 0.7
    assert float(players[0]["rating"]) == max(player["rating"] for player in found["players"])
    seats = [key.removesuffix(".player") for key in games[0] if key.endswith(".player")]
    fates = [game[f"{seat}.fate"] for game in games for seat in seats if game[f"{seat}.player"] == "'=cmd()"]
    assert found["players"][1]["deaths"] == {cause: fates.count(cause) for cause in found["players"][1]["deaths"]}
    assert sum(found["players"][1]["deaths"].values()) == len(fates) - fates.count("alive") > 20


def test_a_runs_checkpoints_play_each_other(tmp_path, trained_run):
    run = trained_run[0]
    first, *_, last = results_of(tmp_path, f"players=[{run}/checkpoints]", "games=300")["players"]
    assert last["rating_ci"][0] > first["rating_ci"][1]
    assert_same(gridarena.load_policy(last["name"]).weights, gridarena.load_policy(run).weights)
    damaged = shutil.copytree(run, tmp_path / "run") / "checkpoints/000000000.safetensors"
    damaged.write_bytes(b"x")
    with pytest.raises(gridarena.InputError, match=r"000000000\.safetensors cannot be opened"):
        results_of(tmp_path, f"players=[{damaged.parent}]")


def test_runs_that_differ_only_in_their_seed_get_an_interquartile_mean(tmp_path):
    for seed, rate in ((0, 1), (1, 1), (2, 1), (3, 1), (4, 2)):
        untrained_policy(tmp_path / f"runs/{seed}/policy", f"seed={seed}")
        (tmp_path / f"runs/{seed}/config.yaml").write_text(yaml.safe_dump({"seed": seed, "algo": {"lr": rate}}))
    found = results_of(tmp_path, *SMALL, f"players=[{tmp_path}/runs/*,random]")
    (row,) = found["across_seeds"]
    assert row["players"] == [f"{tmp_path}/runs/{seed}" for seed in range(4)]
    turns = [
        [int(game["turns"]) for game in read_csv(tmp_path / "out/games.csv") if {name, "random"} <= set(game.values())]
        for name in row["players"]
    ]
    assert row["turns_mean"] == pytest.approx(stats.trim_mean(np.mean(turns, axis=1), 0.25))
    assert row["turns_mean_ci"][0] < row["turns_mean"] < row["turns_mean_ci"][1]


@pytest.mark.parametrize("teams", [2, 3])
def test_a_methods_figure_does_not_change_with_who_else_is_entered(tmp_path, teams):
    def methods(*more):
        found = results_of(tmp_path, *SMALL, f"env.teams_count={teams}", "games=12", "replays=0", *more)
        return {(row["name"], row["against"]): row for row in found["across_seeds"]}, found["improvements"]

    runs = two_methods(tmp_path)
    (alone, _), (among, pairs) = (
        methods(f"players=[{runs}/a*]", "against=[random]"),
        methods(f"players=[{runs}/*,random,greedy]"),
    )
    key = f"{runs}/a*", "random"  # alone, it has no setting that sets it apart
    assert (list(alone), len(among)) == ([key], 4)
    for name, figure in (alone[key] | {"name": "method=a"}).items():
        assert among["method=a", "random"][name] == pytest.approx(figure)
    assert [({pair["name"], pair["over"]}, pair["against"]) for pair in pairs] == [
        ({"method=a", "method=b"}, name) for name in ("random", "greedy")
    ]
    assert min(pair["improvement_rate"] for pair in pairs) >= 0.5
    assert min(row[f"{key}_ci"][0] for row in among.values() for key in ("win_rate", "score_mean", "turns_mean")) >= 0


def test_the_files_are_written_whatever_happens_to_standard_output(commands):
    process = commands.start("evaluate", *SMALL, "players=[greedy,random]", "games=4", "out=out")
    process.stdout.close()
    process.wait(300)
    assert "Traceback" not in process.stderr.read()
    assert {"report.html", "game.gif", "replays", "games.csv"} <= {
        each.name for each in (commands.folder / "out").iterdir()
    }


def test_the_interquartile_mean_of_five_is_that_of_the_middle_three():
    assert interquartile_mean(np.array([100.0, 0, 1, 2, 7])) == pytest.approx((1 + 2 + 7) / 3)


def test_an_interrupted_tournament_plays_only_what_is_left(tmp_path, monkeypatch):
    arguments, parts = (*SMALL, "players=[greedy,random]", "games=50"), []
    unbroken = results_of(tmp_path / "unbroken", *arguments)

    def play(source, players, part, watch):
        parts.append(int(part.numbers[0]))
        if len(parts) == 3:
            raise KeyboardInterrupt
        return matches.play(source, players, part, watch)

    monkeypatch.setattr(tournament, "GAMES_IN_A_PART", 15)
    monkeypatch.setattr(tournament, "play_on_cores", play)
    with pytest.raises(KeyboardInterrupt):
        results_of(tmp_path, *arguments)
    assert results_of(tmp_path, *arguments) == unbroken
    assert parts == [0, 15, 30, 30, 45]
    assert (tmp_path / "out/replays/0.json").read_bytes() == (tmp_path / "unbroken/out/replays/0.json").read_bytes()


def test_spread_over_ray_it_gives_the_same_results(commands):
    policy = untrained_policy(commands.folder / "policy")
    arguments = (*SMALL, f"players=[{policy},random]", "games=2100", "gif=false", "html=false")
    commands.run("evaluate", *arguments, "cluster.workers=2", "out=spread")
    assert json.loads((commands.folder / "spread/results.json").read_text()) == results_of(commands.folder, *arguments)
