"""Envs that format 2 read otherwise than we do. What it stored is still read its way."""

import json
import shutil

import pytest

import gridarena
from gridarena import InputError
from gridarena.envs.custom.stored import env_from_format_2
from gridarena.envs.registry import make_source
from tests.custom.support import HERE, custom, source_of
from tests.support import ROOT, TINY, metrics_of, results_of

STORED = ROOT / "tests/stored/format_2"
each_env = pytest.mark.parametrize("name", ["duel", "muddle"])


@pytest.fixture(autouse=True)
def trust(monkeypatch):
    monkeypatch.setenv("GRIDARENA_TRUST", HERE)


def test_a_new_run_would_read_them_otherwise():
    assert (source_of("Duel").teams, source_of("Duel").identity) == ([0, 1], 2)
    with pytest.raises(InputError, match=r"env\._tuples_"):
        source_of("Muddle")


@each_env
def test_a_policy_plays_its_tournament_again(tmp_path, name):
    stored = json.loads((STORED / f"tournament_{name}/results.json").read_text())
    found = results_of(tmp_path, f"players=[{STORED / f'run_{name}'},random]")
    for now, before in zip(found["players"], stored["players"], strict=True):
        assert ("win_rate" in now, now["return_mean"]) == (False, before["return_mean"])
    replay, again = (
        gridarena.load_replay(folder / "replays/0.json") for folder in (STORED / f"tournament_{name}", tmp_path / "out")
    )
    assert replay.game.teams == again.game.teams == [0, 0]
    assert replay.moves.tolist() == again.moves.tolist()


def test_a_policy_needs_no_agent_where_it_needed_none():
    policy = gridarena.load_policy(STORED / "run_duel")
    observations, infos = policy.make_env().reset(seed=0)
    assert policy.act(observations["bob"]) == policy.act(observations, infos)["bob"]


@each_env
def test_a_run_resumes(tmp_path, name):
    run = shutil.copytree(STORED / f"run_{name}", tmp_path / "run")
    before, steps = gridarena.load_policy(run).description, metrics_of(run)[-1]["agent_steps"] + 200
    after = gridarena.train(f"run_dir={run}", f"stop.steps={steps}").policy.description
    assert (after.env, after.view, after.network.inputs) == (before.env, before.view, before.network.inputs)
    assert metrics_of(run)[-1]["agent_steps"] >= steps


@pytest.mark.parametrize(("name", "teams"), [("Nim", [0, 1]), ("Chase", [0, 1, 1]), ("Jackpot", [0, 0])])
def test_teams_are_found_by_the_earlier_rule(name, teams):
    env = env_from_format_2({"_target_": f"{HERE}.{name}"})
    assert (make_source(env).teams, make_source(env).config()) == (teams, env)


def test_a_game_takes_no_notice():
    for env in ({"name": "solo_snake"}, {"_target_": "examples.treasure_hunt.TreasureHunt"}):
        assert make_source(env_from_format_2(env)).config() == make_source(env).config()


def test_a_new_run_takes_over_a_network_that_has_no_identity_and_no_statistics(tmp_path):
    typed = (*custom("Duel"), *TINY, "stop.steps=1", f"init_from={STORED / 'run_duel'}")
    parent = gridarena.load_policy(STORED / "run_duel").description.network
    typed += (f"model.hidden={parent.model['hidden']}",)
    assert gridarena.train(*typed, f"run_dir={tmp_path}/a").policy.description.network.inputs == parent.inputs
    with pytest.raises(InputError, match=r"init_from: algo\.normalise_returns should be as in .*False"):
        gridarena.train(*typed, "algo.normalise_returns=true", f"run_dir={tmp_path}/b")
