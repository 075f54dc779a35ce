"""Training the engine's evaluation."""

import numpy as np
import pytest
import torch

from gridarena import InputError
from gridarena.training.algorithms import Schedule
from gridarena.training.algorithms.batch import Batch
from tests.custom.support import trained
from tests.support import assert_same, make_collector, make_task, results_of, train, untrained_policy

SMALL = "experiment=engine_duel", "env.width=7", "env.height=7", "model.hidden=[32,16]", "algo.options.nodes=20"


def labelled(*overrides):
    """A rollout's steps and outputs, and its labels in their shape."""
    task = make_task(*SMALL, "algo.rollout=64", *overrides)
    (collector := make_collector(task)).collect()
    trajectory = collector.trajectory.map(torch.as_tensor)
    batch = Batch(collector.networks[0], trajectory, torch.tensor(True), collector.teams, lambda sums: sums)
    columns = task.algorithm().samples(batch, Schedule(0, 0, 0)).columns
    labels = torch.full(trajectory.steps.acted.shape, torch.nan)
    labels.view(-1)[columns["rows"]] = columns["labels"][:, 0]
    return trajectory.steps, trajectory.outputs, labels


def test_with_no_blunders_and_a_lambda_of_1_a_label_is_the_games_outcome():
    steps, _, labels = labelled(
        "algo.gae_lambda=1", "opponents.blunders=0", "env.map=empty", "env.width=5", "env.height=5", "algo.rollout=128"
    )
    for game, seat in np.ndindex(labels.shape[1:]):
        end = steps.terminated[:, game, seat].nonzero()[0, 0]
        assert labels[: end + 1, game, seat].tolist() == pytest.approx(
            [steps.rewards[end, game, seat, 0].item()] * (end + 1), abs=1e-5
        )


def test_what_follows_a_blunder_reaches_no_label_before_it():
    steps, outputs, labels = labelled("algo.gae_lambda=1", "opponents.blunders=0.3")
    strayed, values = outputs["strayed"] & steps.acted, outputs["values"][..., 0]
    assert 0.1 < strayed.sum() / steps.acted.sum() < 0.5
    assert labels[strayed].tolist() == pytest.approx(values[strayed].tolist())
    before = steps.acted[:-1] & ~steps.terminated[:-1] & ~strayed[:-1] & strayed[1:]
    assert labels[:-1][before].tolist() == pytest.approx(values[1:][before].tolist(), abs=1e-6)


def test_the_chances_of_a_duel_come_to_1():
    steps, outputs, _ = labelled()
    assert outputs["values"][steps.acted.all(dim=2)].sum(dim=(1, 2)).numpy() == pytest.approx(1, abs=1e-5)


def test_it_learns_to_beat_its_untrained_self(tmp_path):
    shape = "algo.games=128", "algo.rollout=16", "algo.minibatch=256", "algo.gamma=1", "algo.gae_lambda=0.9"
    trained(tmp_path / "after", *SMALL, *shape, "algo.lr=0.003", "replay.fraction=0.1", iterations=40)
    before = untrained_policy(tmp_path / "before", *SMALL)
    found = results_of(tmp_path, f"players=[engine:{tmp_path}/after@20,{before}]", "games=100", "replays=0")
    assert found["matrix"]["score"][0][1] > 0.75


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("model.hidden=[128,32]", r"at most model.hidden=\[64, 32\]"),
        ("model.hidden=[32]", r"at most model.hidden=\[64, 32\]"),
        ("env.view=egocentric", "it needs one that a search takes"),
        ("env.death_reward=-1", "env.death_reward=-1.0: it needs 0"),
        ("env.ruleset=solo", "a game that nobody wins"),
        ("frame_stack=2", "frame_stack=2: it needs 1"),
        ("algo.options.nodes=1", "algo.options.nodes"),
    ],
)
def test_what_the_search_could_not_use_is_refused(override, words):
    with pytest.raises(InputError, match=words):
        make_task(*SMALL, override)


def test_no_other_method_trains_on_the_engines_view():
    with pytest.raises(InputError, match="only algo=expert_iteration learns from it"):
        make_task("env=official_battlesnake", "env.view=engine")


@pytest.mark.parametrize("cluster", ["cluster.learners=2", "cluster.runners=1"])
def test_several_processes_make_its_games_and_it_resumes_exactly(tmp_path, cluster):
    same = *SMALL, cluster, "replay.fraction=0.25", "algo.anneal_steps=3000", "evaluation.every_steps=null"
    whole, _, parts = (
        train(tmp_path / name, *same, f"stop.steps={steps}")
        for name, steps in (("whole", 3000), ("parts", 1500), ("parts", 3000))
    )
    assert_same(whole.policy.weights, parts.policy.weights)
    assert whole.metrics[-1]["train/squared_error"] > 0
