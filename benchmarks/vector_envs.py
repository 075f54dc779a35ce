"""Training on vector envs, beside Stable-Baselines3 and beside the env's own stepping."""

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
SHAPES = {
    "the defaults": "",
    "large batches": "algo.games=1024 algo.rollout=16 algo.epochs=1 algo.minibatch=2048 model.hidden=[64,64]",
}
# Stable-Baselines3's env and threads
PEERS = ("copies", 1), ("vector", 1), ("vector", available_cpus())
SCENARIOS, TURNS = ("sampling", "navigation", "balance"), 100


def trained(run, *keys):
    seconds_of("train", *QUIET, f"run_dir={run}", *keys)
    return metrics_of(run)


def seconds_to_solve(lines):
    """Until the episodes that end in one iteration have a high enough mean."""
    return next((line["seconds"] for line in lines if line.get("game/return", 0) >= SOLVED), np.inf)


def cart_pole(scale):
    """Stable-Baselines3 is given each run's network, batch, epochs, learning rate and seconds. Medians over seeds."""
    return [{"shape": name} | row for name, keys in SHAPES.items() for row in _cart_pole(20 * scale, keys.split())]


def _cart_pole(seconds, shape):
    keys = "env.id=CartPole-v1", f"stop.seconds={seconds}", "evaluation.games=0", "evaluation.sample=false", *shape
    curves = {}
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(ROUNDS):
            run = Path(folder, str(seed))
            curves.setdefault("gridarena train", []).append(trained(run, *keys, f"seed={seed}"))
            for env, threads in PEERS:
                output, _ = watch("-m", "benchmarks.peers.cart_pole", run, env, threads)
                curve = json.loads(output.rpartition("curve")[2])
                curves.setdefault(f"Stable-Baselines3, {env}, threads={threads}", []).append(curve)
    ours = np.median(list(map(speed_of, curves["gridarena train"])))
    return [
        {
            "path": name,
            "steps/s": f"{(speed := np.median(list(map(speed_of, each)))):,.0f}",
            "ours / this": f"{ours / speed:.2f}",
            "seconds to solve it": ", ".join(f"{seconds_to_solve(lines):.1f}" for lines in each),
        }
        for name, each in curves.items()
    ]


def vmas(scale):
    """From the defaults. The bare env gets as many processes and games as the run has."""
    return [_vmas(scenario, scale) for scenario in SCENARIOS]


def _vmas(scenario, scale):
    keys = "env._target_=vmas.make_env", f"env.scenario={scenario}", f"env.max_steps={TURNS}"
    with tempfile.TemporaryDirectory() as folder:
        speed = speed_of(trained(run := Path(folder), *keys, f"stop.seconds={40 * scale}"))
        config = yaml.safe_load((run / "config.yaml").read_bytes())
        policy, random = (each["return_mean"] for each in json.loads((run / EVALUATION_FILE).read_bytes())["players"])
    processes, task = config["cluster"]["learners"], (scenario, config["algo"]["games"], TURNS)
    with concurrent.futures.ThreadPoolExecutor(processes) as pool:
        bare = sum(pool.map(lambda _: peer(10 * scale, "vmas_stepping", *task)[0], range(processes)))
    row = {"task": f"{scenario}, {processes} x {task[1]} games", "agent steps/s": f"{speed:,.0f}"}
    return row | {"of the bare env's": f"{speed / bare:.0%}", "return": f"{policy:.2f}", "random's": f"{random:.2f}"}
