"""A run's stored config is the truth, and a resume adds only what was typed."""

import shutil
from pathlib import Path

import pytest
import yaml

import gridarena
from gridarena import InputError
from gridarena.config_files import CONFIGS
from gridarena.keys import changed, differing
from tests.support import ROOT, TINY, assert_same, untrained_policy

QUICK = (*TINY, "evaluation.every_seconds=null", "stop.steps=300", "run_dir=run")
PACMAN = ("env=mini_pacman", "safety=lagrangian", "safety.budget=0.2", "algo.epochs=3")
MINE = "hydra.searchpath=[file://mine]"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stored(run="run"):
    return yaml.safe_load(Path(run, "config.yaml").read_text())


def resume(*typed):
    """Returns what that has changed."""
    before = stored()
    gridarena.train("run_dir=run", *typed)
    return {key: both for key, both in differing(before, stored()).items() if not key.startswith("provenance")}


def test_only_what_is_typed_changes_and_each_change_is_printed_and_recorded(capsys):
    steps = gridarena.train(*QUICK, *PACMAN).metrics[-1]["agent_steps"]
    assert resume() == resume(*QUICK, *PACMAN) == {}
    assert "Its budget is spent. To train on, raise stop.steps" in capsys.readouterr().out
    changes = {
        "algo.epochs": (3, 2),
        "replay.max_steps": (16, 9),
        "safety.budget": (0.2, 0.05),
        "stop.steps": (300, 900),
    }
    assert resume(*(f"{key}={new}" for key, (_, new) in changes.items())) == changes  # two of them are defaults
    printed = capsys.readouterr().out
    assert all(f"{key} changes from {old} to {new}\n" in printed for key, (old, new) in changes.items())
    assert resume("stop.steps=1200") == {"stop.steps": (900, 1200)}
    *first, last = stored()["provenance"]["changes"]
    assert first == [{"agent_steps": steps, "key": key, "from": old, "to": new} for key, (old, new) in changes.items()]
    assert (last["to"], last["agent_steps"] >= 900) == (1200, True)


def test_a_budget_of_the_other_kind_goes_on():
    gridarena.train(*QUICK, "stop.seconds=1000")
    assert resume("stop.steps=600") == {"stop.steps": (300, 600)}
    assert resume("stop.seconds=0.001") == {"stop.steps": (600, None), "stop.seconds": (1000, 0.001)}


def test_a_copy_does_not_take_over_the_mirror_of_its_original():
    gridarena.train(*QUICK, "mirror=mirror")
    shutil.copytree("run", "copy")
    with pytest.raises(InputError, match="is that of run"):
        gridarena.train("run_dir=copy", "stop.steps=900")
    resume("stop.steps=600")
    assert stored("mirror")["stop"]["steps"] == 600
    gridarena.train("run_dir=copy", "stop.steps=900", "mirror=null")
    assert stored("mirror")["stop"]["steps"] == 600


def test_a_users_files_bring_no_shipped_values_and_no_other_choice():
    (own := Path("mine/experiment/own.yaml")).parent.mkdir(parents=True)
    own.write_text("# @package _global_\nseed: 1")
    shutil.copytree(CONFIGS / "algo", "mine/algo")
    first = (MINE, "env=mini_pacman", "experiment=own")
    gridarena.train(*QUICK, *first)
    assert resume("algo.gamma=0.5") == {"algo.gamma": (0.996, 0.5)}
    assert resume(*first, *QUICK) == {}
    with pytest.raises(InputError, match="began with env=mini_pacman"):
        resume(MINE)
    own.write_text("# @package _global_\ndefaults: [override /safety: shield]")
    with pytest.raises(InputError, match="safety=shield: run began with safety=none"):
        resume(*first)


def test_a_multiruns_folder_is_no_run():
    gridarena.train(*QUICK, "run_dir=run/0")
    with pytest.raises(InputError, match="holds a multirun"):
        gridarena.train("run_dir=run")


def test_a_falling_schedule_does_not_rise_to_its_stored_end():
    gridarena.train(*QUICK, "algo.lr_final=2e-5")
    assert resume("algo.lr=1e-9") == {"algo.lr": (3e-3, 1e-9), "algo.lr_final": (2e-5, 1e-9)}


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("env=pacman", "env=pacman: run began with env=mini_pacman"),
        ("safety=none", "run began with safety=lagrangian"),
        ("experiment=ablation", "run began with experiment=null"),
        ("env.max_steps=5", "env.max_steps: got 5, but the run has 100"),
        ("algo.epoch=1", "Did you mean epochs"),
        ("cluster.gpus=9", "cluster.gpus: got 9"),
    ],
)
def test_what_is_refused_changes_nothing(typed, message):
    gridarena.train(*QUICK, *PACMAN)
    before = stored()
    with pytest.raises(InputError, match=message):
        resume(typed, "stop.steps=900")
    assert stored() == before


def test_an_edit_of_ones_own_file_or_of_the_stored_one_is_taken_on_or_refused():
    (own := Path("mine/experiment/own.yaml")).parent.mkdir(parents=True)
    own.write_text("# @package _global_\nalgo: {clip: 0.1}")
    gridarena.train(*QUICK, MINE, "experiment=own")
    own.write_text("# @package _global_\nalgo: {clip: 0.3}")
    assert resume() == {}
    assert resume(MINE, "experiment=own") == {"algo.clip": (0.1, 0.3)}

    Path("run/config.yaml").write_text(yaml.safe_dump(changed(stored(), {"stop.steps": 2000})))
    assert gridarena.train("run_dir=run").metrics[-1]["agent_steps"] >= 2000
    assert stored()["provenance"]["changes"][-1]["key"] == "stop.steps"
    Path("run/config.yaml").write_text(yaml.safe_dump(changed(stored(), {"frame_stack": 2})))
    with pytest.raises(InputError, match="frame_stack: got 2, but the run has 1"):
        resume()
    Path("run/config.yaml").write_text("[")
    with pytest.raises(InputError, match="Mend it, or delete it"):
        gridarena.train("run_dir=run")
    Path("run/config.yaml").unlink()
    gridarena.train("run_dir=run")
    assert stored()["algo"]["clip"] == 0.3


def test_a_run_keeps_its_own_teacher_and_opponents():
    players = ("algo.teacher=./teacher", "opponents=fixed", "opponents.players=[./rival,search:./rival@8]")
    players += ("algo.anneal_steps=900",)
    untrained_policy(Path("teacher"), "seed=1")
    gridarena.train(*QUICK, "seed=2", "run_dir=rival")
    whole = gridarena.train(*QUICK, *players, "stop.steps=900", "run_dir=whole")
    gridarena.train(*QUICK, *players)
    untrained_policy(Path("teacher"), "seed=3")
    shutil.rmtree("rival")
    assert_same(gridarena.train("run_dir=run", "stop.steps=900").policy.weights, whole.policy.weights)


def test_the_first_command_resumes_when_what_its_pattern_matched_has_gone():
    untrained_policy(Path("pool", "\u0437\u043c\u0435\u044f" * 20))
    gridarena.train(*QUICK, *(players := ("opponents=fixed", "opponents.players=[./pool/*]")))
    shutil.rmtree("pool")
    assert resume(*players, "stop.steps=600") == {"stop.steps": (300, 600)}
    with pytest.raises(InputError, match=r"opponents\.players: got"):
        resume("opponents.players=[greedy]")


def test_a_run_that_names_a_champion_that_has_gone_resumes_as_the_changelog_says(monkeypatch):
    retired = ROOT / "tests/stored/format_1/champions"
    with monkeypatch.context() as patch:
        patch.setattr("gridarena.models.places.CHAMPIONS", retired)
        gridarena.train(*QUICK, "env=ffa_snake", "evaluation.opponents=[champion:ffa_snake]")
    shutil.rmtree("run/players")
    with pytest.raises(InputError, match="there is no champion:ffa_snake"):
        resume()
    shutil.copytree(retired / "ffa_snake", "run/players/champion%3Affa_snake")
    assert resume("stop.steps=900") == {"stop.steps": (300, 900)}


def test_the_first_lines_say_which_rewards_apply(capsys):
    gridarena.train(*QUICK, "env.kill_reward=0.25")
    _, trained, judged, *_ = capsys.readouterr().out.splitlines()
    assert trained.startswith("Training plays with food_reward=-0.06 ")
    assert judged.startswith("Evaluation and the saved policy with food_reward=0.1 ")
    assert ("kill_reward=0.25" in trained, "kill_reward=1.0" in judged) == (True, True)
