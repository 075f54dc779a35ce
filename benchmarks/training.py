"""End-to-end agent steps a second on the default game, network and PPO settings, each in a process of its own."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import yaml

WARM_UP_ITERATIONS = 2
# Unmodified RLlib's settings to try: (remote runners, envs in each runner). (0, 128) and (2, 128) are slower.
STOCK_SETTINGS = [(0, 256), (2, 32), (2, 64)]


def watch(command):
    """Run a command. Returns its output, and the peak memory of it and its children together, in bytes."""
    with tempfile.TemporaryFile("w+") as output:
        process, peak = psutil.Popen([sys.executable, *command], stdout=output, stderr=subprocess.STDOUT), 0
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))  # shared pages count again
            time.sleep(0.5)
        output.seek(0)
        if process.returncode:
            raise RuntimeError(output.read())
        return output.read(), peak


def ours(run, seconds, *overrides):
    """Steps a second by the wall clock, so logging counts too, and peak memory."""
    quiet = ["evaluation.games=0", "evaluation.every_seconds=null"]
    _, peak = watch(["-m", "gridarena", "train", f"run_dir={run}", f"stop.seconds={seconds}", *quiet, *overrides])
    lines = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    first, last = lines[WARM_UP_ITERATIONS - 1], lines[-1]
    return (last["agent_steps"] - first["agent_steps"]) / (last["time"] - first["time"]), peak


def compare(scale):
    seconds = 20 * scale
    with tempfile.TemporaryDirectory() as folder:
        default = Path(folder, "batched")
        results = {
            "gridarena train": ours(default, seconds),
            "opponents=self_play": ours(Path(folder, "self_play"), seconds, "opponents=self_play"),
            "runner=pettingzoo": ours(Path(folder, "pettingzoo"), seconds, "runner=pettingzoo"),
        }
        stock = {}
        for runners, envs in STOCK_SETTINGS:
            arguments = [default / "config.yaml", runners, envs, seconds]
            output, peak = watch(["-m", "benchmarks.training", *map(str, arguments)])
            speed = next(float(line.split()[1]) for line in output.splitlines() if line.startswith("speed "))
            stock[f"unmodified RLlib, {runners} remote runners x {envs} envs"] = speed, peak
    best = max(speed for speed, _ in stock.values())
    return [
        {
            "path": name,
            "agent steps/s": f"{speed:,.0f}",
            "x best RLlib": f"{speed / best:.1f}",
            "peak GB": f"{peak / 1e9:.2f}",
        }
        for name, (speed, peak) in (results | stock).items()
    ]


def overheads(scale):
    """What failure replay and the shield cost, with iterations of each side taking turns in one process."""
    output, _ = watch(["-m", "benchmarks.overheads", str(scale)])
    return json.loads(output.splitlines()[-1])


def unmodified_rllib(config, runners, envs, seconds):
    import torch

    from examples.unmodified_rllib import stock_config
    from gridarena.training import local_ray

    algo, cpus = config["algo"], os.cpu_count()
    with local_ray(max(cpus, runners)):
        algorithm = (
            stock_config(config["env"], config["model"])
            .env_runners(num_env_runners=runners, num_envs_per_env_runner=envs, rollout_fragment_length="auto")
            .training(
                train_batch_size_per_learner=algo["games"] * algo["rollout"],  # RLlib counts a game's turns
                minibatch_size=algo["minibatch"],
                num_epochs=algo["epochs"],
                lr=algo["lr"],
                gamma=algo["gamma"],
                lambda_=algo["gae_lambda"],
                clip_param=algo["clip"],
                vf_loss_coeff=algo["value_coeff"],
                entropy_coeff=algo["entropy"],
                grad_clip=algo["grad_clip"],
                use_kl_loss=False,
            )
            .build_algo()
        )
        torch.set_num_threads(min(cpus, 4))

        def train():
            return sum(algorithm.train()["env_runners"]["num_agent_steps_sampled_lifetime"].values())

        first = steps = [train() for _ in range(WARM_UP_ITERATIONS)][-1]
        started = time.perf_counter()
        while time.perf_counter() - started < seconds:
            steps = train()
        print("speed", (steps - first) / (time.perf_counter() - started))
        algorithm.stop()


if __name__ == "__main__":
    unmodified_rllib(yaml.safe_load(Path(sys.argv[1]).read_text()), *map(int, sys.argv[2:4]), float(sys.argv[4]))
