"""Real runs of `gridarena train`."""

import ipaddress
import json
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pyte
import pytest
import yaml

import gridarena
from tests.support import LEAGUE, ROOT, TINY, assert_same, metrics_of, results_of, wait_until


def test_a_run_learns_and_ends_with_its_evaluation(trained_run):
    run, printed = trained_run
    against = {row["name"]: row for row in json.loads((run / "evaluation.json").read_text())["against"]}
    assert list(against) == ["random", "greedy", "flood_fill"]
    assert against["random"]["win_rate_ci"][0] > 0.55  # an untrained policy wins fewer than half
    assert f"{against['greedy']['win_rate']:.1%}" in printed
    assert "steps/s" in printed
    assert "\x1b" not in printed


def test_the_run_folder(trained_run):
    run, _ = trained_run
    config = yaml.safe_load((run / "config.yaml").read_text())
    assert config["env"]["size"] == [9, 9]
    assert config["provenance"]["versions"]["ray"].startswith("2.")
    lines = metrics_of(run)
    assert [line["iteration"] for line in lines] == list(range(1, len(lines) + 1))
    assert lines[-2]["agent_steps"] < 300_000 <= lines[-1]["agent_steps"]
    assert 0 < lines[0]["seconds"] < lines[-1]["seconds"]
    assert gridarena.load_policy(run).env == gridarena.load_policy(run / "best").env
    assert gridarena.load_policy(run).env == config["env"] | config["evaluation"]["env"]


def test_on_a_terminal_it_shows_a_live_panel_and_listens_only_on_loopback(commands):
    ours, theirs = pty.openpty()
    commands.env |= {"TERM": "xterm", "COLUMNS": "100"}
    arguments = (*TINY, "cluster.runners=1", "stop.seconds=4", "wandb.mode=offline", "run_dir=run")
    process = commands.start(
        *arguments, program=[sys.executable, ROOT / "train.py"], stdin=theirs, stdout=theirs, stderr=theirs
    )
    os.close(theirs)
    metrics = commands.folder / "run/metrics.jsonl"
    wait_until(lambda: metrics.exists() and metrics.stat().st_size, process)
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    addresses = [ipaddress.ip_address(each.laddr.ip) for member in family for each in member.net_connections()]
    assert len(addresses) > 3
    assert all((getattr(address, "ipv4_mapped", None) or address).is_loopback for address in addresses)

    screen = pyte.Screen(100, 40)
    stream = pyte.ByteStream(screen)
    with pytest.raises(OSError, match="Input/output"):  # noqa: PT012 (how a terminal says that it has closed)
        while True:
            stream.feed(os.read(ours, 4096))
    assert process.wait() == 0
    shown = "\n".join(screen.display)
    assert shown.count("steps/s") == 1
    assert "100%" in shown
    assert not screen.cursor.hidden
    assert list(commands.folder.glob("run/wandb/offline-run-*"))


def test_both_runners_train_the_same_weights(tmp_path):
    same = (
        *TINY,
        "frame_stack=2",
        "env.head_color=false",
        "env.three_actions=false",  # with three, a scripted snake's first move in an env cannot be down
        "stop.steps=3000",
        "replay.fraction=0.25",
        *LEAGUE,
    )
    runners = ["batched", "pettingzoo"]
    runs = [gridarena.train(*same, f"runner={runner}", f"run_dir={tmp_path / runner}") for runner in runners]
    assert [yaml.safe_load((run.path / "config.yaml").read_text())["runner"] for run in runs] == runners
    assert_same(*(run.policy.weights for run in runs))


def test_a_third_party_env_learns_with_a_users_model(tmp_path):
    env = ("env=custom", "env._target_=mpe2.simple_v3.parallel_env", "runner=pettingzoo")
    model = ("model=custom", "model._target_=tests.toys.Encoder", "model.hidden=null", "model.width=32")
    quick = ("algo.lr=0.01", "algo.epochs=4", "algo.gamma=0.9", "algo.reward_scale=0.1", "stop.steps=12000")
    run = gridarena.train(*TINY, *env, *model, *quick, f"run_dir={tmp_path}/run")
    policy, random = results_of(tmp_path, f"players=[{run.path},random]", "games=100")["players"]
    assert policy["return_mean_ci"][0] > random["return_mean_ci"][1]


def test_a_wheel_trains_and_evaluates_outside_the_checkout(commands, tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")

    def ignored(folder, names):
        outputs = ("runs", "reports", "build") if Path(folder) == ROOT else ()
        return shutil.ignore_patterns(".*", "*.egg-info", "__pycache__", *outputs)(folder, names)

    shutil.copytree(ROOT, source, symlinks=True, ignore=ignored, dirs_exist_ok=True)
    install = [
        "install",
        "--quiet",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        site,
        source,
    ]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    assert {path.name.split("-")[0] for path in site.iterdir()} == {"gridarena", "bin"}
    installed = {
        path.relative_to(site / "gridarena")
        for path in site.glob("gridarena/*/**/*")
        if path.is_file() and path.suffix != ".pyc"
    }
    folders = [folder for folder in (source / "gridarena").iterdir() if folder.is_dir()]
    assert installed == {path.relative_to(source / "gridarena") for folder in folders for path in folder.rglob("*.*")}

    commands.env["PYTHONPATH"] = os.pathsep.join([str(ROOT / "tests/offline"), str(site)])
    where = commands.run("import gridarena.envs as e; print(e.__file__)", program=[sys.executable, "-c"])
    assert where.stdout.startswith(str(site))
    commands.run("train", *TINY, "stop.steps=500", "run_dir=run", program=[site / "bin/gridarena"])
    assert (
        "greedy"
        in commands.run("evaluate", "players=[run,greedy,champion]", "games=4", program=[site / "bin/gridarena"]).stdout
    )


def test_a_slow_evaluation_puts_the_next_off(tmp_path, monkeypatch):
    def evaluations(name):
        run = gridarena.train(*TINY, "stop.steps=3000", "evaluation.every_seconds=0", f"run_dir={tmp_path / name}")
        return ["eval/strength" in line for line in run.metrics]

    assert all(evaluations("quick"))
    monkeypatch.setattr("gridarena.training.runs.trainer.BRIEF_ASSESSMENT_SECONDS", -1000)
    first, *between, last = evaluations("slow")
    assert (first, set(between), last) == (True, {False}, True)
