"""End-to-end agent steps a second in Battlesnake, each path in a process of its own."""

import json
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import WARM_UP_ITERATIONS, metrics_of, seconds_of, train, watch
from gridarena.machine import available_cpus

DEFAULT = ("env=battlesnake",)  # with no game named, `train` takes the recipe that the peers have too
ALL_CORES = f"cluster.cpus={available_cpus()}"
# Each peer's module and arguments
PEERS = {
    "a bare torch loop": ("bare",),
    "a bare torch loop, a thread a core": ("bare", ALL_CORES),
    "a bare torch loop, self-play": ("bare", "opponents=self_play"),
    "MaskablePPO with our sparse layer": ("maskable_ppo", "sparse"),
    "the same, a thread a core": ("maskable_ppo", "sparse", ALL_CORES),
    "the same with torch's own layers": ("maskable_ppo", "dense", ALL_CORES),
}
RLLIB = "algo=rllib_ppo", "opponents=self_play", "algo.epochs=1"
OURS = {
    "gridarena train, as planned for these few seconds": DEFAULT,
    "plain PPO, as all below": (),
    "cluster.learners=1": ("cluster.learners=1",),
    "opponents=self_play": ("opponents=self_play",),
    "runner=pettingzoo": ("runner=pettingzoo",),
    "unmodified RLlib, 32 envs a runner": (*RLLIB, "algo.games=32"),
    "unmodified RLlib, 128 envs a runner": (*RLLIB, "algo.games=128"),
}
ROUNDS = 3
_ON_A_CORE = "cluster.gpus=0 cluster.learners=1 cluster.cpus=1"
GPU_PATHS = {
    "the default, a core": _ON_A_CORE,
    "the default, GPU": "cluster.gpus=1",
    "the default MLP with 32,768 games, GPU": "experiment=battlesnake_gpu_mlp",
    "battlesnake_gpu, 128 games, a core": f"experiment=battlesnake_gpu algo.games=128 algo.minibatch=512 {_ON_A_CORE}",
    "battlesnake_gpu": "experiment=battlesnake_gpu",
    "solo_gpu": "experiment=solo_gpu curriculum=[]",
}


def peer(seconds, name, *arguments):
    output, readings = watch("-m", f"benchmarks.peers.{name}", seconds, *arguments)
    speed = next(float(line.split()[1]) for line in output.splitlines() if line.startswith("speed "))
    return speed, max(readings.values())


def ours(seconds, *overrides):
    with tempfile.TemporaryDirectory() as folder:
        return train(Path(folder), seconds, *overrides)


def compare(scale):
    """The paths take turns, and each one's median counts, since a machine's speed drifts."""
    paths = [(name, ours, each) for name, each in OURS.items()] + [(name, peer, each) for name, each in PEERS.items()]
    rounds = np.array([[measure(10 * scale, *each) for _, measure, each in paths] for _ in range(ROUNDS)])
    speeds, peaks = rounds.T
    return [
        {
            "path": name,
            "agent steps/s": f"{np.median(speed):,.0f}",
            "least to most": f"{min(speed):,.0f} to {max(speed):,.0f}",
            "gridarena train / this": f"{np.median(speeds[0]) / np.median(speed):.2f}",
            "plain PPO / this": f"{np.median(speeds[1]) / np.median(speed):.2f}",
            "peak GB": f"{max(peak) / 1e9:.2f}",
        }
        for (name, _, _), speed, peak in zip(paths, speeds, peaks, strict=True)
    ]


def hooks(scale):
    """The default training, with the example's shaping and metric and a callback on every iteration."""
    kinds = "hooks=[{_target_:examples.reward_shaping.Freedom},{_target_:benchmarks.training.Counting}]"
    rounds = np.array([[ours(8 * scale, *more)[0] for more in ([], [kinds])] for _ in range(2 * ROUNDS - 1)])
    shares = rounds[:, 1] / rounds[:, 0]
    return [
        {
            "agent steps/s without": f"{np.median(rounds[:, 0]):,.0f}",
            "with": f"{np.median(rounds[:, 1]):,.0f}",
            "share kept": f"{np.median(shares):.0%}",
            "least to most": f"{min(shares):.0%} to {max(shares):.0%}",
        }
    ]


class Counting:
    def __init__(self):
        self.state = {"iterations": 0}

    def on_train_result(self, *, result, **_):
        result["counted"] = self.state["iterations"] = self.state["iterations"] + 1


def methods(scale):
    """One Learner on the default game, one epoch each, with the methods' iterations taking turns in one process."""
    output, _ = watch("-m", "benchmarks.methods", scale)
    return json.loads(output.splitlines()[-1])


def rllib(scale):
    """RLlib's own algorithms beside the default trainer, each with its defaults and a frame stack."""
    speeds = {}
    for algo in ("ppo", "rllib_ppo", "rllib_appo", "rllib_impala", "rllib_dqn"):
        with tempfile.TemporaryDirectory() as folder:
            speeds[algo], _ = train(Path(folder), 20 * scale, "env=battlesnake", "frame_stack=2", f"algo={algo}")
    return [
        {"algo": algo, "agent steps/s": f"{speed:,.0f}", "the default / this": f"{speeds['ppo'] / speed:.1f}"}
        for algo, speed in speeds.items()
    ]


def remote_runners(scale):
    """A runner plays `algo.games` games and each process has one thread. The last column is the Learner's alone."""
    rows = []
    for runners, overlap in ((0, False), (1, False), (1, True), (2, False), (2, True)):
        with tempfile.TemporaryDirectory() as folder:
            settings = (
                "cluster.cpus=1",
                "cluster.learners=1",
                f"cluster.runners={runners}",
                f"cluster.overlap={overlap}",
            )
            speed, _ = train(Path(folder), 12 * scale, *settings)
            name = f"{runners}{', overlapping' * overlap}"
            rows.append({"remote runners": name, "agent steps/s": f"{speed:,.0f}", **_shares(folder)})
    return rows


def gpu(scale):
    """One Learner on a GPU beside one on a core, end to end, and the shares of its iteration."""
    import torch

    if not torch.cuda.is_available():
        return [{"path": "there is no GPU"}]
    rows = []
    for name, settings in GPU_PATHS.items():
        speed, _ = ours(5 * scale, *settings.split())
        output, _ = watch("-m", "benchmarks.iteration", 3 * scale, *settings.split())
        spent = json.loads(output.splitlines()[-1])
        parts = {"games": spent["rollout"] - spent["inference"], **{key: spent[key] for key in ("inference", "update")}}
        shares = {part: f"{seconds / sum(parts.values()):.0%}" for part, seconds in parts.items()}
        rows.append({"path": name, "agent steps/s": f"{speed:,.0f}", **shares})
    return rows


def _shares(run):
    first, *lines = metrics_of(Path(run))[WARM_UP_ITERATIONS - 1 :]
    steps = lines[-1]["agent_steps"] - first["agent_steps"]
    waiting, learning = (sum(line[f"speed/{part}_seconds"] for line in lines) for part in ("sampling", "learning"))
    return {
        "bytes a step": f"{np.mean([line.get('cluster/bytes_per_step', 0) for line in lines]):.0f}",
        "µs a step waiting for samples": f"{waiting / steps * 1e6:.1f}",
        "µs a step learning": f"{learning / steps * 1e6:.1f}",
    }


def overheads(scale):
    """What failure replay and the shield cost, with iterations of each side taking turns in one process."""
    output, _ = watch("-m", "benchmarks.overheads", scale)
    return json.loads(output.splitlines()[-1])


def start_up(scale):
    """The least of three tries; the first also fills the cache of compiled code."""

    def first_iteration():
        with tempfile.TemporaryDirectory() as folder:
            started, brief = time.time(), ("stop.steps=1", "evaluation.games=0", "wandb.video_every_seconds=null")
            seconds_of("train", f"run_dir={folder}", "evaluation.every_seconds=null", *brief)
            return metrics_of(Path(folder))[0]["time"] - started

    tries = {
        "gridarena --help": lambda: seconds_of("--help"),
        "gridarena train --help": lambda: seconds_of("train", "--help"),
        "a config error": lambda: seconds_of("train", "env.sise=3", status=2),
        "the end of the first iteration": first_iteration,
    }
    return [{"until": name, "seconds": f"{min(each() for _ in range(3)):.1f}"} for name, each in tries.items()]
