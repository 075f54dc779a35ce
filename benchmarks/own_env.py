"""Training on a third party's env, beside what the env itself can do and beside unmodified RLlib."""

import concurrent.futures
import time
from unittest import mock

import numpy as np

from benchmarks.common import LoneLearner
from benchmarks.training import ROUNDS, ours, peer
from gridarena.envs.custom import answers, parts, recorder
from gridarena.machine import available_cpus

CHECKED = {
    "simple_spread": "env._target_=mpe2.simple_spread_v4.parallel_env",
    "Connect Four": "env._target_=pettingzoo.classic.connect_four_v3.env",
    "CartPole": "env.id=CartPole-v1",
}
SHAPE = ("algo.games=64", "algo.rollout=25", "algo.epochs=2", "algo.minibatch=1024")
SPREAD = ("env=custom", CHECKED["simple_spread"], *SHAPE)
CORES = available_cpus()


def compare(scale):
    """On mpe2's simple_spread. Each path's median of some rounds counts."""
    seconds = 8 * scale

    def bare(processes):
        with concurrent.futures.ThreadPoolExecutor(processes) as pool:
            return sum(pool.map(lambda _: peer(seconds, "stepping", *SPREAD)[0], range(processes)))

    paths = {
        "gridarena train, a Learner a core": lambda: ours(seconds, *SPREAD)[0],
        "gridarena train, one Learner": lambda: ours(seconds, *SPREAD, "cluster.learners=1")[0],
        "bare stepping, a process a core": lambda: bare(CORES),
        "bare stepping, one process": lambda: bare(1),
        f"unmodified RLlib, {CORES} runners x 16 envs": lambda: peer(seconds, "rllib", CORES, 16, *SPREAD)[0],
        "algo=rllib_ppo": lambda: ours(seconds, *SPREAD, "algo=rllib_ppo")[0],
    }
    speeds = np.median([[measure() for measure in paths.values()] for _ in range(ROUNDS)], axis=0)
    return [
        {"path": name, "agent steps/s": f"{speed:,.0f}", "the first / this": f"{speeds[0] / speed:.2f}"}
        for name, speed in zip(paths, speeds, strict=True)
    ]


def checks(scale):
    """The share of a rollout that goes to checking the env against its spaces, with turns taken in one process."""
    unchecked = (
        (recorder.Recorder, "_check", lambda *_: None),
        (parts.Part, "array", lambda _, value: np.asarray(value)),
        (answers, "reward_in", lambda value: value),
    )
    rows = []
    for name, env in CHECKED.items():
        collector, spent = (
            LoneLearner("env=custom", env, "runner=pettingzoo", *SHAPE).learner.collector,
            ([], []),
        )
        patches = [mock.patch.object(*each) for each in unchecked]
        end = time.perf_counter() + 12 * scale
        while time.perf_counter() < end:
            for seconds, action in zip(spent, ("start", "stop"), strict=True):
                started = time.perf_counter()
                collector.collect()
                seconds.append(time.perf_counter() - started)
                for patch in patches:
                    getattr(patch, action)()
        rows.append({"env": name, "share of a rollout": f"{1 - np.median(np.divide(*spent[::-1])):.1%}"})
    return rows
