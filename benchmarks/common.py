"""Running and watching processes, and making configs."""

import contextlib
import json
import shutil
import subprocess
import sys
import tempfile
import time

import psutil

from gridarena.compose import composed
from gridarena.training.checks import checked_task
from gridarena.training.collect.league import League
from gridarena.training.config import TrainConfig
from gridarena.training.hooks import Hooks

WARM_UP_ITERATIONS = 2


def plain(overrides):
    """Unless they name another game or recipe, Battlesnake is trained by a PPO that the peers have too."""
    is_open = not any(each.startswith(("env=", "experiment=")) for each in overrides)
    return ["experiment=battlesnake_plain", *overrides] if is_open else list(overrides)


def task_for(*overrides):
    return checked_task(TrainConfig.of_command(composed("train", plain(overrides))))


class LoneLearner:
    """A Learner and its league in this process, with no Ray."""

    def __init__(self, *overrides):
        from gridarena.training.distributed.learner import Learner
        from gridarena.training.initialization import initial_weights

        config = (task := task_for("cluster.learners=1", *overrides)).config
        self.learner = Learner(config, Hooks.of(config.hooks), task.players)
        self.learner.load_learnt(initial_weights(task), None)
        self.learner.start_games(stage=len(config.curriculum), index=0, iteration=0, state={})
        self._league, self._steps, self._iterations, self._progress = League(config.opponents), 0, 0, 0.0

    def iterate(self):
        """Returns its agent steps and its figures."""
        from gridarena.training.algorithms.algorithm import Schedule

        self._league.recruit(self.learner.weights, self._steps)
        algo, spent = self.learner.task.config.algo, (self._steps, 0)
        before, self._progress = self._progress, algo.progress(*spent)
        rates = algo.annealed(*spent)
        schedule = Schedule(self._iterations, *rates, 0.0, self._steps, self._progress, self._progress - before)
        summary, tally = self.learner.iterate(self._league.opponents(), schedule)
        self._league.record(summary.scores, summary.opponents_in_play)
        self._steps, self._iterations = self._steps + summary.agent_steps, self._iterations + 1
        return summary.agent_steps, tally.means()


def watch(*command, shared=True):
    """Run Python. Returns its output, and over time the memory of it and its children together, in bytes.

    Shared pages (libraries, and Ray's object store) count again in each process, or with `shared=False` not at all.
    """
    with tempfile.TemporaryFile("w+") as output:
        process, readings = psutil.Popen([sys.executable, *map(str, command)], stdout=output, stderr=output), {}
        while True:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                sizes = [member.memory_info() for member in family]
                readings[time.time()] = sum(size.rss if shared else size.rss - size.shared for size in sizes)
            with contextlib.suppress(psutil.TimeoutExpired):
                status = process.wait(0.5)
                break
        output.seek(0)
        if status:
            raise RuntimeError(output.read())
        return output.read(), readings


def metrics_of(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def train(run, seconds, *overrides):
    """Steps a second by the wall clock, so logging counts too, and peak memory."""
    quiet = ["evaluation.games=0", "evaluation.every_seconds=null", "wandb.video_every_seconds=null"]
    quiet.append("evaluation.sample=false")  # or games would be played to choose it
    settings = f"run_dir={run}", f"stop.seconds={seconds}", *quiet, *plain(overrides)
    _, readings = watch("-m", "gridarena", "train", *settings)
    if len(lines := metrics_of(run)) <= WARM_UP_ITERATIONS:  # on a slow machine, the warm-up took all the time
        shutil.rmtree(run)
        return train(run, 2 * seconds, *overrides)
    return speed_of(lines), max(readings.values())


def speed_of(lines):
    first, last = lines[WARM_UP_ITERATIONS - 1], lines[-1]
    return (last["agent_steps"] - first["agent_steps"]) / (last["time"] - first["time"])


def seconds_of(*arguments, status=0, **options):
    """The wall time of a `gridarena` command. The `options` are those of `subprocess.run`."""
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "gridarena", *arguments], capture_output=True, text=True, **options)
    if done.returncode != status:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - started
