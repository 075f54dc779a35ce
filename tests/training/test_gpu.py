"""The GPU path, as real processes."""

import pytest
import torch

import gridarena
from gridarena.training.runs.folder import RunFolder
from tests.support import TINY, metrics_of, read_csv

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
ON_GPU = (*TINY, "model.hidden=[32,32]", "cluster.gpus=1", "evaluation.every_seconds=null", "run_dir=run")


def updates_of(run):
    """How many steps Adam has taken, as the newest checkpoint has it."""
    (moments,) = RunFolder(run).newest_checkpoint(pytest.fail)["algorithm"]["moments"]
    return int(moments["actor.weight"]["step"])


@pytest.mark.parametrize(
    "overrides",
    [
        ("algo.critic=central", "replay.fraction=0.25"),
        ("model=cnn", "model.channels=4", "cluster.learners=1", "cluster.runners=1"),
        ("env=mini_pacman", "safety=lagrangian"),
    ],
)
def test_a_run_moves_from_the_gpu_to_a_machine_without_one_and_back(commands, overrides):
    run, updates = commands.folder / "run", [0]
    for steps, gpus in ((3000, 1), (6000, 0), (9000, 1)):
        commands.env["CUDA_VISIBLE_DEVICES"] = "0" * gpus
        commands.run("train", *ON_GPU, *overrides, f"stop.steps={steps}", f"cluster.gpus={gpus}")
        updates.append(updates_of(run))
    assert updates == sorted(set(updates))
    assert [line["iteration"] for line in metrics_of(run)] == list(range(1, len(metrics_of(run)) + 1))
    assert all(line.get("cluster/learners", 1) == 1 for line in metrics_of(run))


def test_an_update_on_the_gpu_is_the_one_on_the_cpu(commands):
    for gpus in (0, 1):
        settings = ("algo.precision=float32", "stop.steps=1", f"cluster.gpus={gpus}", f"run_dir={gpus}")
        commands.run("train", *ON_GPU, *settings)
    (ours,), (theirs,) = (gridarena.load_policy(commands.folder / name).weights for name in "01")
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)
    assert any((ours[name] != theirs[name]).any() for name in ours), "both were computed on the CPU"


def test_trials_take_turns_on_the_gpu(commands):
    commands.run("train", *ON_GPU, "sweep=learning_rate", "sweep.space.algo.lr=[0.001]", "stop.steps=3000")
    assert {trial["status"] for trial in read_csv(commands.folder / "run/trials.csv")} == {"finished"}
