"""What format 1 stored has to open for ever. Never write these files again: add new ones beside them."""

import json
import shutil

import numpy as np
import pytest

import gridarena
from gridarena.files import write_files
from gridarena.training.runs.mirror import Mirror
from gridarena.training.sweeps.record import Record
from tests.support import ROOT, metrics_of, results_of

STORED = ROOT / "tests/stored/format_1"
PLAYTHROUGHS = json.loads((STORED / "playthroughs.json").read_text())


@pytest.mark.parametrize("game", PLAYTHROUGHS, ids=lambda game: game["env"]["name"])
def test_a_snapshot_goes_on_as_it_did(game):
    """This also shows any change of the rules or of their use of randomness."""
    env = gridarena.parallel_env(**game["env"])
    env.restore(game["first"])
    assert [env.step(actions)[1] for actions in game["actions"]] == game["rewards"]
    assert env.snapshot() == game["last"]


def test_a_policy_sees_and_decides_as_it_did():
    policy, expected = gridarena.load_policy(STORED / "run"), json.loads((STORED / "decisions.json").read_text())
    env = policy.make_env()
    observations, infos = env.reset(seed=0)
    for step in expected:
        chances = policy.probabilities(observations, infos)
        np.testing.assert_allclose(list(chances.values()), step["probabilities"], atol=1e-5)
        observations, *_, infos = env.step(step["actions"])


def test_a_run_resumes(commands):
    run = shutil.copytree(STORED / "run", commands.folder / "run")
    before = metrics_of(run)
    printed = commands.run("train", "--config-dir", "run", "--config-name", "config", "stop.steps=3000").stdout
    assert "Resuming" in printed
    assert metrics_of(run)[: len(before)] == before
    assert metrics_of(run)[len(before)]["replay/pool_size"] > 0
    changed = ("replay.fraction=0.5", "stop.steps=6000")  # as when a game's default has changed
    commands.run("train", "--config-dir", "run", "--config-name", "config", *changed)
    assert metrics_of(run)[-1]["replay/step_share"] > metrics_of(run)[len(before)]["replay/step_share"]


def test_a_replay_opens_with_its_transcript():
    replay = gridarena.load_replay(STORED / "tournament/replays/0.json")  # which checks how it ends
    assert sorted(replay.players) == ["greedy", "text:tests.toys.go_up"]
    assert replay.transcript[1].reply.endswith("I go [up]")


def test_transcripts_resume_their_tournament(tmp_path, monkeypatch):
    monkeypatch.setattr("tests.toys.go_up", lambda observation: None)  # to ask it anything would be an error
    out = shutil.copytree(STORED / "tournament", tmp_path / "out")
    stored = json.loads((out / "results.json").read_text())
    env = [f"env.{key}={json.dumps(value)}" for key, value in stored["env"].items() if key != "name"]
    found = results_of(tmp_path, "env=ffa_snake", *env, "players=[text:tests.toys.go_up,greedy]", "games=2")
    assert [player["deaths"] for player in found["players"]] == [player["deaths"] for player in stored["players"]]


def test_a_sweep_goes_on_from_its_mirror(tmp_path):
    mirror = shutil.copytree(STORED / "sweep_mirror", tmp_path / "mirror")
    files = Mirror(str(mirror), ["sweep.json"], print).fetch(None)
    write_files(tmp_path, files)
    record = Record.open(tmp_path, json.loads(files["sweep.json"])["config"])
    assert [(trial.values, trial.status, trial.objective) for trial in record.trials] == [
        ({"seed": 5}, "finished", 0.25)
    ]
