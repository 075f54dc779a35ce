"""What more Learners add, and what their all-reduce costs."""

import concurrent.futures
import multiprocessing
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import WARM_UP_ITERATIONS, metrics_of, task_for, train
from benchmarks.training import DEFAULT, ROUNDS, ours
from gridarena.machine import available_cpus
from gridarena.training.planning import planned

COUNTS = [count for count in (1, 2, 4, 8, 16, 32, 64) if count <= available_cpus()]
MOST_SECONDS = 120
WORK_SECONDS = 0.004  # between two all-reduces, as for one minibatch


def learners(scale):
    """The default training. Waiting is the time in all-reduces, most of which goes to the slowest Learner.

    All make the same steps, since a step costs more once the league has grown.
    Separate runs at the same time share nothing, and so show what the cores themselves can give.
    """
    algo = planned(task_for(*DEFAULT), 1).config.algo  # each Learner has the same share, however many there are
    shape = f"algo.games={algo.games}", f"algo.minibatch={algo.minibatch}"
    budget = *DEFAULT, *shape, f"stop.steps={round(1_000_000 * max(COUNTS) * scale)}"
    rounds = np.array([[_measure(count, budget) for count in COUNTS] for _ in range(ROUNDS)])
    medians = np.median(rounds, axis=0)
    return [
        {
            "Learners": str(count),
            "agent steps/s": f"{speed:,.0f}",
            "x one": f"{speed / medians[0, 0]:.2f}",
            "as many separate runs, x one": f"{apart / medians[0, 0]:.2f}",
            "ms an iteration": f"{iteration * 1e3:.0f}",
            "of which waiting": f"{waiting * 1e3:.0f}",
            "peak GB": f"{peak / 1e9:.1f}",
        }
        for count, (speed, apart, iteration, waiting, peak) in zip(COUNTS, medians, strict=True)
    ]


def _measure(count, budget):
    with tempfile.TemporaryDirectory() as folder:
        speed, peak = train(Path(folder), MOST_SECONDS, *budget, f"cluster.learners={count}")
        lines = metrics_of(Path(folder))[WARM_UP_ITERATIONS - 1 :]
    apart = speed
    if count > 1:
        with concurrent.futures.ThreadPoolExecutor(count) as pool:
            apart = sum(pool.map(lambda _: ours(MOST_SECONDS, *budget, "cluster.learners=1")[0], range(count)))
    waiting = np.mean([line.get("speed/all_reduce_seconds", 0) for line in lines[1:]])
    return speed, apart, (lines[-1]["time"] - lines[0]["time"]) / (len(lines) - 1), waiting, peak


def all_reduce(scale):
    """Of the default network's gradient, among processes that keep their cores busy and arrive together."""
    from gridarena.training.initialization import initial_weights

    size, rows = sum(each.size for each in initial_weights(task_for())[0].values()), []
    context = multiprocessing.get_context("spawn")
    for count in COUNTS[1:]:
        row = {"Learners": str(count), "floats": f"{size:,}"}
        pipes, processes = [], []
        for rank in range(count):
            ours, theirs = context.Pipe()
            pipes.append(ours)
            processes.append(context.Process(target=_member, args=(theirs, rank, size, round(200 * scale))))
            processes[-1].start()
        for way in ("shared memory", "Gloo on loopback"):
            addresses = [pipe.recv() for pipe in pipes]
            for pipe in pipes:
                pipe.send(addresses)
            row[f"ms, {way}"] = f"{np.mean([pipe.recv() for pipe in pipes]) * 1e3:.2f}"
        for process in processes:
            process.join()
        rows.append(row)
    return rows


def _member(pipe, rank, size, repeats):
    import torch

    from gridarena.training.distributed.all_reduce import ProcessGroup

    torch.set_num_threads(1)
    for node in ("the same", f"node {rank}"):
        group, gradient = ProcessGroup(node, "127.0.0.1", torch.device("cpu"), 120), torch.zeros(size)
        pipe.send(group.listen())
        group.join(rank, pipe.recv())
        group.all_reduce(gradient)
        group.seconds = 0.0
        for _ in range(repeats):
            end = time.perf_counter() + WORK_SECONDS
            while time.perf_counter() < end:
                pass
            group.all_reduce(gradient)
        pipe.send(group.seconds / repeats)
