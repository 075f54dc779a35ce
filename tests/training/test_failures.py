"""Every way in which a run can end says so, and one that ends well leaves nothing behind."""

import signal
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

import gridarena
from gridarena import InputError
from gridarena.training.runs.folder import RunFolder
from tests.support import TINY, metrics_of, wait_until

# It hangs once a run has logged three iterations, and shrugs off any Exception.
STUCK = """
import contextlib, os, pathlib, signal, sys, time, types
from gridarena.training import watchdog
from tests.toys import Echo

def is_time():
    metrics = pathlib.Path({folder!r}, "run/metrics.jsonl")
    return metrics.exists() and metrics.read_text().count("\\n") >= 3

class Stuck(Echo):
    def __init__(self, spared=None, stop=False):
        super().__init__()
        self.spared, self.stop = spared, stop

    def step(self, actions):
        if self.spared == "nothing" or (is_time() and self.spared not in pathlib.Path(sys.argv[0]).name):
            if self.stop:
                os.kill(os.getpid(), signal.SIGINT)
            if self.spared == "__main__":  # a short patience would also apply to the worker's start
                watchdog.time = types.SimpleNamespace(monotonic=lambda: time.monotonic() * 1000)
            self.wait_for_ever()
        return super().step(actions)

    def wait_for_ever(self):
        while True:
            with contextlib.suppress(Exception):
                time.sleep(1000)

class Importing(Echo):
    def step(self, actions):
        import slow_to_import
        return super().step(actions)

class Note:
    def on_algorithm_init(self, **_):
        pathlib.Path("run/note.txt").touch()

class Leave:
    def on_train_result(self, **_):
        sys.exit(0)
"""
QUICK = (*TINY, "evaluation.every_seconds=null", "run_dir=run")
HANGS = (*QUICK, "env=custom", "env._target_=stuck.Stuck", "env.spared=nobody", "checkpoint.every_seconds=0")
needs_two_cores = pytest.mark.skipif(psutil.cpu_count() < 2, reason="two Learners need two cores")


@pytest.fixture(autouse=True)
def stuck(tmp_path, monkeypatch):
    (tmp_path / "stuck.py").write_text(STUCK.format(folder=str(tmp_path)))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    yield
    sys.modules.pop("stuck", None)


def saved_iterations():
    return RunFolder(Path("run")).newest_checkpoint(pytest.fail)["algorithm"]["counters"]["updates"]


def family_of(process):
    return psutil.Process(process.pid).children(recursive=True)


def named(name, process):
    return [child for child in family_of(process) if child.name() == name]


def test_an_env_that_hangs_is_named_with_where_it_stands():
    where = r"(?s)env: stuck.Stuck has not returned .*patience_seconds=1\..*in step.*in wait_for_ever\s+time.sleep"
    with pytest.raises(InputError, match=where):
        gridarena.train(*HANGS, "cluster.patience_seconds=1")
    assert saved_iterations() == 3
    with pytest.raises(InputError, match=where):
        gridarena.train(*HANGS, "cluster.patience_seconds=1", "env.spared=nothing", "run_dir=other")


def test_a_slow_import_within_an_env_is_no_hang():
    Path("slow_to_import.py").write_text("import time\ntime.sleep(3.5)")
    run = gridarena.train(
        *QUICK, "env=custom", "env._target_=stuck.Importing", "cluster.patience_seconds=1", "stop.steps=1"
    )
    assert run.metrics


def test_a_signal_ends_a_run_whose_env_hangs(monkeypatch):
    monkeypatch.setattr("gridarena.training.watchdog.SECONDS_AFTER_A_SIGNAL", 0)
    with pytest.raises(KeyboardInterrupt):
        gridarena.train(*HANGS, "env.stop=true", "cluster.patience_seconds=100000")
    assert saved_iterations() == 3


@needs_two_cores
def test_an_env_that_hangs_in_another_process_is_named_too(commands):
    stderr = commands.run("train", *HANGS, "cluster.learners=2", "env.spared=__main__", status=2).stderr
    assert "env: stuck.Stuck has not returned" in stderr
    assert saved_iterations() == 3


def test_a_users_code_cannot_end_a_run_as_if_it_were_done(commands):
    stderr = commands.run("train", *QUICK, "hooks=[{_target_:stuck.Leave}]", status=1).stderr
    assert "on_train_result, in " in stderr
    assert "has exited before the work was done" in stderr


@needs_two_cores
def test_sigterm_during_the_start_and_a_ray_that_dies(commands):
    process = commands.start("train", *QUICK, "cluster.learners=2")
    wait_until(lambda: named("raylet", process), process)
    process.terminate()
    assert "Stopped" not in commands.finish(process, 128 + signal.SIGTERM).stdout

    process = commands.start("train", *QUICK, "cluster.learners=2")
    wait_until(Path("run/policy").exists, process)
    named("raylet", process)[0].kill()
    stderr = commands.finish(process, 2).stderr
    assert "this machine's Ray has died: its raylet has gone" in stderr
    assert "no room" not in stderr


ON_GPUS = """
import os, time, pytest
from gridarena import InputError
from gridarena.cluster import embedded, group

def work(worker, fate):
    if fate == "fails":
        raise InputError("its own error")
    os._exit(1) if fate == "dies" else time.sleep(10000)

group.GPU_PEER_SECONDS = 0.1
with embedded.local_ray(cpus=2, gpus=2, worker_output=False):
    workers = group.WorkerGroup(object, 2, 1, 1, patience=10000)
    for fate, error, message in (("dies", group.WorkerLostError, "Died"), ("fails", InputError, "its own error")):
        workers.require_all("workers")
        workers.members = workers.ready()
        with pytest.raises(error, match=message):
            workers.each(work, ["waits for its peer", fate])
"""


def test_whichever_worker_fails_first_is_noticed_while_another_waits_for_it(commands):
    commands.run(program=[sys.executable, "-c", ON_GPUS])


def test_a_multirun_stops_saved_resumes_and_leaves_nothing_outside_its_folder(commands):
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:  # short enough for Ray's sockets
        commands.env["TMPDIR"] = scratch
        jobs = ("train", *QUICK, "-m", "seed=1,2", "wandb.mode=offline", "wandb.video_every_seconds=null")
        jobs += ("hooks=[{_target_:stuck.Note}]",)
        process = commands.start(*jobs, "stop.steps=100000000")
        wait_until(lambda: Path("run/0/policy").exists() and metrics_of(Path("run/0")), process)
        process.terminate()
        assert "Stopped and saved" in commands.finish(process, 128 + signal.SIGTERM).stdout
        first = metrics_of(Path("run/0"))

        process, family = commands.start(*jobs, f"stop.steps={first[-1]['agent_steps'] + 1}"), set()
        wait_until(lambda: family.update(family_of(process)) or len(metrics_of(Path("run/0"))) > len(first), process)
        done = commands.finish(process)
        assert done.stderr == ""
        assert "[0] stop.steps changes from 100000000 to " in done.stdout
        assert metrics_of(Path("run/0"))[:-1] == first
        assert metrics_of(Path("run/1"))[-1]["agent_steps"] > first[-1]["agent_steps"]
        assert len(family) > 3
        assert [each for each in psutil.wait_procs(family, timeout=30)[1] if each.status() != "zombie"] == []
        assert list(Path(scratch).iterdir()) == []
    assert Path("run/note.txt").exists()
    assert {path.name for path in commands.folder.iterdir()} <= {"home", "run", "stuck.py", "__pycache__"}
    assert (commands.folder / "home/.ray/auth_token").stat().st_mode & 0o077 == 0
