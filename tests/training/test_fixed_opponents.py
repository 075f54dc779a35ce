"""Training against anyone, and best responses."""

import json

import numpy as np
import pytest
import yaml

import gridarena
from gridarena.training.collect.league import League
from tests.support import TINY, assert_same, make_collector, make_task, untrained_policy

UPWARDS = "python:tests.toys.Upwards"


def test_each_plays_through_its_own_view_as_it_does_in_evaluation():
    """So the champion wins nearly every game, and the one that only goes up loses most."""
    task = make_task("env.size=[7,7]", "opponents=fixed", f"opponents.players=[champion,{UPWARDS}]", "algo.rollout=200")
    scores = make_collector(task).collect(League(task.config.opponents).opponents()).scores
    assert min(scores.counts.values()) > 15
    assert scores.means()["champion"] < 0.1
    assert scores.means()[UPWARDS] > 0.8


def test_a_run_against_a_stacked_and_recurrent_policy_resumes_exactly(tmp_path):
    untrained_policy(tmp_path / "others/a", "frame_stack=2", "model=gru", "env.view=planes")
    same = (*TINY, "opponents=fixed", f"opponents.players=[{tmp_path}/others/*,greedy]", "replay.fraction=0.25")
    same += ("algo.anneal_steps=3000",)
    whole, _, parts = (
        gridarena.train(*same, "evaluation.every_seconds=null", f"run_dir={tmp_path / name}", f"stop.steps={steps}")
        for name, steps in (("whole", 3000), ("parts", 1500), ("parts", 3000))
    )
    assert_same(whole.policy.weights, parts.policy.weights)
    assert {f"league/{tmp_path}/others/a/score", "league/greedy/score"} <= whole.metrics[-1].keys()


def test_exploit_finds_the_hole_in_a_weak_player(commands):
    untrained_policy(commands.folder / "weak", "env=ffa_snake", "env.preset=small")
    quick = [each for each in TINY if not each.startswith("model")]
    more = ("algo.games=64", "stop.steps=60000", "evaluation.games=auto", "run_dir=response")
    (commands.folder / "mine/experiment").mkdir(parents=True)
    (commands.folder / "mine/experiment/quick.yaml").write_text("# @package _global_\nalgo: {lr: 0.005}")
    printed = commands.run("exploit", "--config-dir", "mine", "player=weak", "experiment=quick", *quick, *more).stdout
    assert "with weak in all other seats" in printed
    settings = yaml.safe_load((commands.folder / "response/config.yaml").read_text())
    assert (settings["algo"]["lr"], settings["init_from"], settings["model"]["hidden"]) == (0.005, "weak", [32])
    response, itself = json.loads((commands.folder / "response/exploit.json").read_text())["players"]
    assert response["games"] == 1000
    assert response["win_rate_ci"][0] > itself["win_rate_ci"][1]
    assert np.isclose(itself["rank_mean"], 2.5, atol=0.6)
    untrained_policy(commands.folder / "weak", "env=ffa_snake", "env.preset=small", "seed=1")
    assert "weak has changed since response began" in commands.run("exploit", "player=weak", *more, status=2).stderr


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("opponents.players=[nobody]", "^opponents.players: 'nobody' is not a run"),
        ("opponents.players=[champion:solo_10x10]", "is a policy for solo_snake"),
        ("opponents.players=[llm:model]", "can play only in 'gridarena evaluate'"),
        ("opponents.players=[champion] runner=pettingzoo", "needs runner=batched"),
        ("opponents.players=[greedy] env=solo_snake", "has one team here"),
    ],
)
def test_an_opponent_that_cannot_play_is_refused(overrides, message):
    with pytest.raises(gridarena.InputError, match=message):
        make_task("opponents=fixed", *overrides.split())
