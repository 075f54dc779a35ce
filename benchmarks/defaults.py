"""Our default PPO beside Stable-Baselines3's, on Gymnasium envs. It takes hours, and goes on from what OUT holds.

python -m benchmarks.defaults OUT [--trainers gridarena] [--envs CartPole-v1] [--jobs 2]
"""

import argparse
import concurrent.futures
import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import metrics_of
from gridarena.evaluation.statistics.intervals import mean_interval

STEPS = 150_000
TUNED_ON = ("CartPole-v1", "Acrobot-v1", "Pendulum-v1", "LunarLander-v3")
HELD_OUT = ("FrozenLake-v1", "Taxi-v3", "MountainCarContinuous-v0", "BipedalWalker-v3")


def python(*arguments):
    """Its output, and the processor seconds that it took."""
    process = subprocess.Popen([sys.executable, "-m", *map(str, arguments)], stdout=subprocess.PIPE, text=True)
    with process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    return output, usage.ru_utime + usage.ru_stime


def ours(env, seed):
    """Its `seconds` are those of the whole command, with its evaluations."""
    with tempfile.TemporaryDirectory() as folder:
        keys = "env=custom", f"env.id={env}", f"seed={seed}", f"stop.steps={STEPS}"
        _, seconds = python("gridarena", "train", *keys, f"run_dir={folder}", "wandb.mode=disabled")
        policy = json.loads(Path(folder, "evaluation.json").read_bytes())["players"][0]
        training = metrics_of(Path(folder))[-1]["seconds"]  # by the clock, and so no fewer than the processor's
    return {"return": policy["return_mean"], "seconds": seconds, "training_seconds": training}


def theirs(env, seed):
    """Its `seconds` include its start, and end with training."""
    return json.loads(python("benchmarks.peers.default_ppo", env, seed, STEPS)[0])


TRAINERS = {"gridarena": ours, "sb3": theirs}


def result(out, trainer, env, seed):
    path = out / f"{trainer}-{env}-{seed}.json"
    if not path.exists():
        path.write_text(json.dumps(TRAINERS[trainer](env, seed)))
    return json.loads(path.read_bytes())


def print_table(results, trainers, envs, seeds):
    print(f"Means over {len(seeds)} seeds at {STEPS:,} steps, with 95% intervals\n")
    print("| env | trainer | return | seconds of training | seconds in all |\n|---|---|---|---|---|")
    for env, trainer in itertools.product(envs, trainers):
        returns, training, seconds = (
            np.array([results[trainer, env, seed][key] for seed in seeds])
            for key in ("return", "training_seconds", "seconds")
        )
        low, high = mean_interval(returns)
        figure = f"{returns.mean():.4g} ({low:.4g} to {high:.4g})"
        print(f"| {env} | {trainer} | {figure} | {training.mean():.1f} | {seconds.mean():.1f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--trainers", nargs="+", choices=TRAINERS, default=list(TRAINERS))
    parser.add_argument("--envs", nargs="+", default=[*TUNED_ON, *HELD_OUT])
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="runs side by side")
    parser.add_argument("--seeds", type=int, default=5, help="how many, from 0")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    seeds = range(arguments.seeds)
    runs = [(trainer, env, seed) for seed in seeds for env in arguments.envs for trainer in arguments.trainers]
    with concurrent.futures.ThreadPoolExecutor(arguments.jobs) as pool:
        results = dict(zip(runs, pool.map(lambda run: result(arguments.out, *run), runs), strict=True))
    print_table(results, arguments.trainers, arguments.envs, seeds)


if __name__ == "__main__":
    main()
