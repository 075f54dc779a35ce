"""A run of two Learners that is killed again and again, beside one that is left alone."""

import collections
import contextlib
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import gridarena
from benchmarks.common import metrics_of, seconds_of

KILLS = 100
# Small iterations, each of which is saved, so that many kills fall into a save.
SETTINGS = (
    *("train", "cluster.learners=2", "algo.games=64", "algo.minibatch=256", "checkpoint.every_seconds=0"),
    *("replay.fraction=0.25", "opponents.freeze_every_steps=50000", "wandb.mode=disabled"),
    *("evaluation.games=0", "evaluation.every_seconds=null"),
)


def measure(scale):
    """A kill is SIGKILL: for the command while it starts, for the command while it trains, or for the other Learner."""
    generator, kills, in_saves, start_up = random.Random(0), collections.Counter(), 0, 0.0
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        broken, whole, process = Path(folder, "broken"), Path(folder, "whole"), None
        for _ in range(round(KILLS * scale)):
            if is_new := process is None:
                command = [sys.executable, "-m", "gridarena", *SETTINGS, f"run_dir={broken}", "stop.seconds=1e9"]
                process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
                stack.callback(_kill, process)
            kind = generator.choice(
                ["training", "Learner", "starting"] if is_new and start_up else ["training", "Learner"]
            )
            if kind == "starting":
                time.sleep(generator.uniform(0, start_up))
            else:
                waited = _wait_for_a_save(broken, process)
                start_up = waited if is_new else start_up
                time.sleep(generator.uniform(0, 0.5))
            if kind == "Learner":
                next(each for each in process.children(recursive=True) if "ray::_Host" in each.name()).kill()
                time.sleep(1)  # for the command to notice
            else:
                process = _kill(process)
                in_saves += kind == "training" and any(broken.rglob("*.partial"))
            kills[kind] += 1
        stack.close()
        steps = gridarena.Run(broken).metrics[-1]["agent_steps"] + 20_000
        for run in (broken, whole):
            seconds_of(*SETTINGS, f"run_dir={run}", f"stop.steps={steps}")
        (ours,), (theirs,) = (gridarena.load_policy(run).weights for run in (broken, whole))
        difference = max(np.abs(ours[name] - theirs[name]).max() for name in ours)
        iterations = " and ".join(str(len(metrics_of(run))) for run in (broken, whole))
    figures = {**kills, "cut a file short": in_saves, "iterations": iterations, "weights differ by": difference}
    return [{name: str(figure) for name, figure in figures.items()}]


def _wait_for_a_save(run, process):
    """Returns the seconds that it took."""
    started, before = time.monotonic(), max(run.glob("checkpoints/*.safetensors"), default=run)
    while max(run.glob("checkpoints/*.safetensors"), default=run) <= before:
        if process.poll() is not None:
            raise RuntimeError(f"the run has ended by itself, with status {process.returncode}")
        time.sleep(0.01)
    return time.monotonic() - started


def _kill(process):
    if process.poll() is None:
        process.kill()
        process.wait()
