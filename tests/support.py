"""What several test files need."""

import csv
import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import filelock
import numpy as np
import torch

import gridarena
from gridarena.compose import composed
from gridarena.envs.sim.device import HOST
from gridarena.evaluation.command import evaluate
from gridarena.models.network import frozen
from gridarena.models.policy import Policy
from gridarena.models.storage import save_policy
from gridarena.training.algorithms import lambda_returns
from gridarena.training.checks import checked_task
from gridarena.training.collect.collector import Collector
from gridarena.training.config import TrainConfig
from gridarena.training.initialization import initial_weights

ROOT = Path(__file__).parents[1]
TINY = (
    "algo.games=16",
    "algo.rollout=16",
    "algo.minibatch=256",
    "model.hidden=[32]",
    "cluster.cpus=1",
    "cluster.learners=1",
    "wandb.mode=disabled",
    "evaluation.games=0",
    "evaluation.interim_games=8",
)
LEAGUE = "opponents=scripted", "opponents.self_play=0.3", "opponents.past_policies=6"


def last_wins(overrides):
    return list({override.split("=")[0]: override for override in overrides}.values())


def config(command, *overrides):
    return composed(command, last_wins(overrides))


def train(folder, *overrides):
    """A small run, in this process."""
    return gridarena.train(*last_wins([*TINY, "evaluation.every_seconds=null", f"run_dir={folder}", *overrides]))


def make_task(*overrides):
    return checked_task(TrainConfig.parse(config("train", *TINY, *overrides)))


def make_collector(task, weights=None, seed=0, device=HOST, where="cpu"):
    """Its `networks` are for the test to change."""
    networks = [
        frozen(*each).to(where).compute_in(task.config.algo.precision)
        for each in zip(task.description.blueprints, weights or initial_weights(task), strict=True)
    ]
    collector = Collector(task, task.source, networks, [seed], device)
    collector.networks = networks
    return collector


def rows_of(collector, which=None):
    """The last rollout's moves in order of time, or other rows of it, as columns with their games and seats."""
    trajectory = collector.trajectory.map(torch.as_tensor)
    which = trajectory.steps.acted if which is None else torch.as_tensor(which)
    targets = lambda_returns(trajectory.steps, trajectory.outputs["values"], collector._task.config.algo)
    columns = {**trajectory.steps._asdict(), **trajectory.observations._asdict(), **trajectory.outputs}
    columns |= {"actions": trajectory.actions, "advantages": targets - columns["values"], "targets": targets}
    places = dict(zip(("turns", "games", "seats"), which.nonzero().T.cpu().numpy(), strict=True))
    return {name: column[which].cpu().numpy() for name, column in columns.items()} | places


def collected(task, weights=None):
    (collector := make_collector(task, weights)).collect()
    return rows_of(collector)


def moves_of(actor, seats):
    actor.act(seats, moves := np.zeros(seats.shape, np.int64))
    return moves


def untrained_policy(folder, *overrides):
    task = make_task(*overrides)
    save_policy(Policy(task.description, initial_weights(task)), folder)
    return str(folder)


def two_methods(folder, *overrides):
    """Three untrained runs of each, a0 to b2, with curves."""
    for method, seed in itertools.product("ab", range(3)):
        run = folder / f"runs/{method}{seed}"
        untrained_policy(run / "policy", f"seed={seed + 3 * (method == 'b')}", *overrides)
        (run / "config.yaml").write_text(json.dumps({"seed": seed, "method": method}))
        lines = ({"agent_steps": n * 10**5, "eval/strength": n / (n + 2 + seed)} for n in range(9))
        (run / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return folder / "runs"


def results_of(folder, *overrides):
    """Evaluate in this process, into `folder`/out."""
    evaluate(config("evaluate", "games=20", "gif=false", "html=false", f"out={folder}/out", *overrides))
    return json.loads((folder / "out/results.json").read_text())


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def metrics_of(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def assert_same(first, second):
    """Deep equality of nested arrays and JSON."""
    np.testing.assert_equal(first, second)


def allowed_actions(infos, agents, generator):
    return {agent: int(generator.choice(np.flatnonzero(infos[agent]["action_mask"]))) for agent in agents}


def draw(picture, **fields):
    """A position from a picture. `*` is food, a digit is that seat's head, and arrows lead along a body to it.

    `fields` give a value for each seat, such as `health=[5, 100]`. A seat that is not drawn is dead.
    """
    rows = [line.split() for line in picture.strip().splitlines()]
    cells = {(x, y): mark for y, row in enumerate(rows) for x, mark in enumerate(row)}
    arrows = {"^": (0, -1), "v": (0, 1), "<": (-1, 0), ">": (1, 0)}
    behind = {(x + arrows[m][0], y + arrows[m][1]): (x, y) for (x, y), m in cells.items() if m in arrows}
    heads = {int(mark): cell for cell, mark in cells.items() if mark.isdigit()}
    snakes, seats = [], fields.pop("seats", max(heads) + 1)
    for seat in range(seats):
        body, cell = [], heads.get(seat)
        while cell is not None:
            body.append(list(cell))
            cell = behind.get(cell)
        snakes.append({"body": body, **{name: values[seat] for name, values in fields.items() if body}})
    food = [list(cell) for cell, mark in cells.items() if mark == "*"]
    return (len(rows[0]), len(rows)), {"snakes": snakes, "food": food}


class Commands:
    """Runs `gridarena` commands as real processes in `folder`, and fails if any tries to leave the machine."""

    def __init__(self, folder):
        self.folder = folder
        self.contacts = folder / "contacts.log"
        self._started = []
        (home := folder / "home").mkdir()
        # The product has to keep Ray and W&B quiet by itself, so it inherits no setting that would.
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "WANDB_"))}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # or every process would compile the package anew
        self.env |= {
            "HOME": str(home),
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
            "PYTHONPATH": os.pathsep.join(
                [str(ROOT / "tests/offline"), str(ROOT), *self.env.get("PYTHONPATH", "").split()]
            ),
            "GRIDARENA_TEST_CONTACTS": str(self.contacts),
        }

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self._started:
            process.kill()
            process.wait()
        assert not self.contacts.exists(), self.contacts.read_text()

    def start(self, *arguments, program=(sys.executable, "-m", "gridarena"), **options):
        options = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            **options,
        }
        process = subprocess.Popen(
            [*program, *last_wins(arguments)], cwd=self.folder, env=self.env, text=True, **options
        )
        self._started.append(process)
        return process

    def run(self, *arguments, status=0, **options):
        return self.finish(self.start(*arguments, **options), status)

    def finish(self, process, status=0):
        stdout, stderr = process.communicate(timeout=600)
        assert process.returncode == status, f"status {process.returncode}\n{stdout}{stderr}"
        assert "Traceback" not in stderr, stderr
        return subprocess.CompletedProcess(process.args, status, stdout, stderr)


def shared_run(tmp_path_factory, name, *arguments):
    """The folder in which a command ran, and what it printed. It runs once for all of pytest's processes."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with filelock.FileLock(folder.with_suffix(".lock")):
        if not (printed := folder.with_suffix(".txt")).exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            with Commands(folder) as commands:
                output = commands.run(*arguments).stdout
            printed.write_text(output)
    return folder, printed.read_text()


def wait_until(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.01)
