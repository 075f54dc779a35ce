"""Runs that are stopped, killed and starved of disk, as real processes."""

import re
import shutil
import signal
import sys
import time

import numpy as np
import psutil
import pytest
import yaml

import gridarena
from gridarena import InputError, archive
from gridarena.compose import Composed
from gridarena.machine import available_cpus
from gridarena.training.initialization import initial_weights
from gridarena.training.resume import require_resumable
from gridarena.training.runs.folder import RunFolder
from tests.hooks import OF_EACH_KIND
from tests.support import (
    LEAGUE,
    TINY,
    assert_same,
    make_collector,
    make_task,
    metrics_of,
    rows_of,
    shared_run,
    wait_until,
)

EVERYTHING = (
    *TINY,
    f"cluster.learners={min(2, available_cpus())}",
    OF_EACH_KIND,
    "frame_stack=2",
    "replay.fraction=0.25",
    *LEAGUE,
    "opponents.past_policies=2",
    "opponents.freeze_every_steps=2000",
    "algo.team_credit=1",
    "algo.critic=central",
    "algo.policies=per_team",
    "algo.anneal_steps=20000",
    "curriculum=[{until_steps:6000,env:{size:[7,7]}}]",
    "evaluation.every_seconds=null",
    "checkpoint.every_seconds=0",
    "stop.steps=26000",
    "run_dir=run",
)
DIES_IN_A_SAVE = """
import os, pathlib, signal
from gridarena.cli import main
def replace(partial, path, real=pathlib.Path.replace):
    if path.parent.name == "checkpoints":
        os.truncate(partial, partial.stat().st_size // 2)
        os.kill(os.getpid(), signal.SIGKILL)
    real(partial, path)
pathlib.Path.replace = replace
main()
"""
FILLS_THE_DISK = """
import resource
from gridarena.cli import main
from gridarena.training.runs.folder import RunFolder
def save(*arguments, real=RunFolder.save_checkpoint):
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))  # the system cuts the write short
    real(*arguments)
RunFolder.save_checkpoint = save
main()
"""


def outcome(run):
    """All of a run that should not depend on its interruptions."""
    timeless = [
        {name: value for name, value in line.items() if name not in ("seconds", "time") and "speed/" not in name}
        for line in metrics_of(run)
    ]
    return gridarena.load_policy(run).weights, timeless, RunFolder(run).newest_checkpoint(print)["algorithm"]["moments"]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return shared_run(tmp_path_factory, "unbroken", "train", *EVERYTHING)[0] / "run"


def interrupt(commands, number, iterations, *more, delay=0.0):
    metrics = commands.folder / "run/metrics.jsonl"
    process = commands.start("train", *EVERYTHING, *more)
    wait_until(lambda: metrics.exists() and metrics.read_bytes().count(b"\n") >= iterations, process)
    time.sleep(delay)
    process.send_signal(number)
    return process


def test_a_run_killed_again_and_again_ends_as_an_unbroken_one(commands, unbroken):
    run = commands.folder / "run"
    commands.finish(interrupt(commands, signal.SIGKILL, 1), -signal.SIGKILL)
    commands.run("train", *EVERYTHING, program=[sys.executable, "-c", DIES_IN_A_SAVE], status=-signal.SIGKILL)
    assert list(run.glob("checkpoints/*.partial"))
    process = interrupt(commands, signal.SIGKILL, 12, "checkpoint.every_seconds=1000", delay=0.013)
    commands.finish(process, -signal.SIGKILL)
    with (run / "metrics.jsonl").open("a") as file:
        file.write('{"iteration": 99, "agent_st')
    assert "Resuming" in commands.run("train", "run_dir=run", "checkpoint.every_seconds=0").stdout
    assert_same(outcome(run), outcome(unbroken))
    assert len(list((run / "checkpoints").iterdir())) == 3


@pytest.mark.skipif(available_cpus() < 2, reason="two Learners need two cores")
def test_a_killed_learner_costs_only_time(commands, unbroken):
    run = commands.folder / "run"
    process = commands.start("train", *EVERYTHING, "checkpoint.every_seconds=0.2")
    wait_until(
        lambda: (run / "metrics.jsonl").exists() and (run / "metrics.jsonl").read_text().count("\n") > 9, process
    )
    (learner,) = (each for each in psutil.Process(process.pid).children(recursive=True) if "ray::_Host" in each.name())
    learner.kill()
    assert "a Learner is lost" in commands.finish(process).stderr
    assert_same(outcome(run), outcome(unbroken))


def test_a_run_resumes_on_another_number_of_learners(commands, unbroken):
    run = shutil.copytree(unbroken, commands.folder / "run")
    collectors = RunFolder(run).newest_checkpoint(print)["algorithm"]["collectors"]
    seeds = [seed for each in collectors for seed in each["games"]["snapshots"]["seeds"].tolist()]
    assert len(set(seeds)) == 16 * min(2, available_cpus())
    before = metrics_of(run)
    gridarena.train(f"run_dir={run}", "cluster.learners=1", "stop.steps=28000")
    learners = min(2, available_cpus())
    printed = commands.run("train", "run_dir=run", f"cluster.learners={learners}", "stop.steps=30000").stdout
    after, recorded = metrics_of(run), yaml.safe_load((run / "config.yaml").read_text())["cluster"]["learners"]
    assert after[: len(before)] == before
    assert (after[len(before)]["cluster/learners"], after[-1]["cluster/learners"]) == (1, recorded)
    assert recorded == learners
    assert recorded == 1 or f"cluster.learners changes from 1 to {recorded}" in printed


def test_a_run_resumes_on_a_machine_with_fewer_cores(tmp_path, unbroken, monkeypatch):
    for module in ("resources", "runs.opening"):
        monkeypatch.setattr(f"gridarena.training.{module}.available_cpus", lambda: 1)
    run = gridarena.train(f"run_dir={shutil.copytree(unbroken, tmp_path / 'run')}", "stop.steps=27500")
    assert run.metrics[-1]["cluster/learners"] == 1


def test_signals_save_and_a_larger_stop_goes_on_in_the_same_wandb_run(commands, unbroken):
    run, same = commands.folder / "run", ("wandb.mode=offline", "checkpoint.every_seconds=1000")
    for number, iterations in ((signal.SIGINT, 2), (signal.SIGTERM, None)):
        process = interrupt(commands, number, iterations or len(metrics_of(run)) + 2, *same, "stop.steps=25000")
        assert "Stopped and saved" in commands.finish(process, 128 + number).stdout
        assert RunFolder(run).newest_checkpoint(print)["algorithm"]["counters"]["updates"] == len(metrics_of(run))
    commands.run("train", *EVERYTHING, *same)
    assert_same(outcome(run), outcome(unbroken))
    ids = [path.name.rsplit("-", 1)[1] for path in run.glob("wandb/offline-run-*")]
    assert (len(ids), len(set(ids))) == (3, 1)


def test_a_damaged_checkpoint_falls_back_and_a_full_disk_loses_nothing(commands, unbroken):
    run = shutil.copytree(unbroken, commands.folder / "run")
    *_, newest = sorted((run / "checkpoints").iterdir())
    content = bytearray(newest.read_bytes())
    content[len(content) // 2] ^= 1
    newest.write_bytes(content)
    before = {path: path.read_bytes() for path in [*run.glob("checkpoints/*"), *run.glob("policy/*")] if path != newest}

    process = commands.start("train", *EVERYTHING, "stop.steps=900000", program=[sys.executable, "-c", FILLS_THE_DISK])
    stderr = commands.finish(process, 1).stderr
    assert f"{newest.name} is damaged" in stderr
    assert f"{newest.name}: File too large" in stderr
    assert {path: path.read_bytes() for path in before} == before
    assert not list(run.glob("checkpoints/*.partial"))

    commands.run("train", *EVERYTHING)
    assert_same(outcome(run), outcome(unbroken))


def test_what_cannot_be_resumed_is_refused_and_left_alone(commands, unbroken):
    run = shutil.copytree(unbroken, commands.folder / "run")
    config = (run / "config.yaml").read_bytes()
    with pytest.raises(InputError, match=re.escape("env.size: got [11, 11], but the run has [9, 9]")):
        gridarena.train(f"run_dir={run}", "env.size=[11,11]")
    with RunFolder(run).opened(Composed({}), print):
        assert "another process is training" in commands.run("train", *EVERYTHING, status=2).stderr
    for path in run.glob("checkpoints/*"):
        path.write_bytes(b"")
    with pytest.raises(InputError, match="no whole checkpoint"):
        gridarena.train(f"run_dir={run}")
    assert (run / "config.yaml").read_bytes() == config


def test_someone_elses_config_is_not_overwritten(tmp_path):
    (tmp_path / "config.yaml").write_text("mine: 1\n")
    with pytest.raises(InputError, match="would be overwritten"):
        RunFolder(tmp_path).newest_checkpoint(print)


@pytest.mark.parametrize(
    "change", ["seed=1", "model.hidden=[8]", "algo.games=3", "frame_stack=2", "replay.pool_size=5"]
)
def test_changes_that_cannot_apply(change):
    stored = make_task().config.plain()
    require_resumable(stored, make_task("algo.lr=0.5", "stop.steps=9", "algo.rollout=7", "checkpoint.keep=1").config)
    with pytest.raises(InputError, match=change.split("=")[0]):
        require_resumable(stored, make_task(change).config)


@pytest.mark.parametrize(
    "game",
    [
        *(
            ("env=" + name, "runner=" + runner)
            for name in ("ffa_snake", "mini_pacman_with_coins")
            for runner in ("batched", "pettingzoo")
        ),
        ("env=solo_snake", "env.width=4", "env.height=4"),
        ("env=custom", "env._target_=tests.toys.SavableEcho", "env.empty_masks=true", "runner=pettingzoo"),
    ],
)
def test_a_collector_goes_on_from_its_archived_state(game):
    task = make_task(*game, "frame_stack=2", "replay.fraction=0.3", "replay.pool_size=20", "algo.rollout=7")
    first, second = make_collector(task), make_collector(task, seed=1)
    for _ in range(8):
        first.collect()
    assert len(first.failure_replay.pool)
    second.load(archive.unpack(archive.pack(first.state())))
    for _ in range(3):
        assert first.collect().metrics.sums == second.collect().metrics.sums
        assert_same(*(rows_of(each, each.trajectory.steps.observed) for each in (first, second)))


def test_an_env_without_snapshots_resumes_with_new_games():
    task = make_task("env=custom", "env._target_=tests.toys.NestedEcho", "runner=pettingzoo", "algo.rollout=4")
    first, second = make_collector(task), make_collector(task)
    first.collect()
    second.load(archive.unpack(archive.pack(first.state())))
    assert second.collect().agent_steps == 16 * 4 * 2
    assert not set(first.simulator.seeds.tolist()) & set(second.simulator.seeds.tolist())


def test_an_archive_returns_what_went_in_and_refuses_what_needs_pickle():
    tree = {"a": [1, 2.5, None, "x", 2**100], 3: (np.float32(1), {(1, 2)}, b"\0"), "$array": np.eye(2, dtype=bool).T}
    back = archive.unpack(archive.pack(tree))
    assert repr(back) == repr(tree)
    with pytest.raises(InputError, match="holds a Generator"):
        archive.pack([np.random.default_rng()])


def test_init_from_takes_a_policy_to_another_board(unbroken):
    same = ("frame_stack=2", "algo.critic=central", f"init_from={unbroken}")
    assert_same(initial_weights(make_task(*same, "env.size=[13,7]")), gridarena.load_policy(unbroken).weights[:1])
    for change, message in (
        ("env.view=planes", "the view should be"),
        ("model.hidden=[9]", "model should be"),
        ("env=ffa_snake", "is a policy for battlesnake"),
    ):
        with pytest.raises(InputError, match=f"init_from: .*{message}"):
            initial_weights(make_task(*same, change))
