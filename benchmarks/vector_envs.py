"""Training on vector envs from the defaults, beside Stable-Baselines3 and beside the env's own stepping."""

import concurrent.futures
import json
import tempfile
from pathlib import Path

import numpy as np
import yaml

from benchmarks.common import metrics_of, seconds_of, speed_of, watch
from benchmarks.training import ROUNDS, peer
from gridarena.machine import available_cpus
from gridarena.models.places import EVALUATION_FILE

SOLVED = 475
QUIET = "env=custom", "evaluation.every_seconds=null", "wandb.mode=disabled"
SCENARIO, TURNS = "navigation", 100


def trained(run, *keys):
    seconds_of("train", *QUIET, f"run_dir={run}", *keys)
    return metrics_of(run)


def seconds_to_solve(lines):
    """Until the episodes that end in one iteration have a high enough mean."""
    return next((line["seconds"] for line in lines if line.get("game/return", 0) >= SOLVED), np.inf)


def cart_pole(scale):
    """Stable-Baselines3 is given each run's network, batch, epochs and learning rate. Medians over some seeds."""
    keys = "env.id=CartPole-v1", f"stop.steps={round(1e6 * scale)}", "evaluation.games=0", "evaluation.sample=false"
    curves = {}
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(ROUNDS):
            run = Path(folder, str(seed))
            curves.setdefault("gridarena train", []).append(trained(run, *keys, f"seed={seed}"))
            for env, threads in (("copies", 1), ("vector", 1), ("vector", available_cpus())):
                output, _ = watch("-m", "benchmarks.peers.cart_pole", run, env, threads)
                curve = json.loads(output.rpartition("curve")[2])
                curves.setdefault(f"Stable-Baselines3, {env}, threads={threads}", []).append(curve)
    ours = np.median(list(map(speed_of, curves["gridarena train"])))
    return [
        {
            "path": name,
            "steps/s": f"{(speed := np.median(list(map(speed_of, each)))):,.0f}",
            "the first / this": f"{ours / speed:.2f}",
            "seconds to solve it": ", ".join(f"{seconds_to_solve(lines):.1f}" for lines in each),
        }
        for name, each in curves.items()
    ]


def vmas(scale):
    """The bare env gets as many processes and games as the run has."""
    keys = "env._target_=vmas.make_env", f"env.scenario={SCENARIO}", f"env.max_steps={TURNS}"
    with tempfile.TemporaryDirectory() as folder:
        speed = speed_of(trained(run := Path(folder), *keys, f"stop.steps={round(2e6 * scale)}"))
        config = yaml.safe_load((run / "config.yaml").read_bytes())
        policy, random = (each["return_mean"] for each in json.loads((run / EVALUATION_FILE).read_bytes())["players"])
    processes, task = config["cluster"]["learners"], (SCENARIO, config["algo"]["games"], TURNS)
    with concurrent.futures.ThreadPoolExecutor(processes) as pool:
        bare = sum(pool.map(lambda _: peer(10 * scale, "vmas_stepping", *task)[0], range(processes)))
    row = {"task": f"{SCENARIO}, {processes} x {task[1]} games", "agent steps/s": f"{speed:,.0f}"}
    return [row | {"of the bare env's": f"{speed / bare:.0%}", "return": f"{policy:.2f}", "random's": f"{random:.2f}"}]
