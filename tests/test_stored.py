"""What format 1 stored has to open for ever. Never write these files again: add new ones beside them."""

import json
import shutil

import numpy as np
import pytest

import gridarena
from tests.support import ROOT, metrics_of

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
