"""What more Learners add, and what their all-reduce costs."""

import concurrent.futures
import multiprocessing
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import WARM_UP_ITERATIONS, metrics_of, task_for, train
from benchmarks.training import ours
from gridarena.machine import available_cpus

COUNTS = [count for count in (1, 2, 4, 8, 16, 32, 64) if count <= available_cpus()]
WORK_SECONDS = 0.004  # between two all-reduces, as for one minibatch


def learners(scale):
    """The default training. Waiting is the time in all-reduces, most of which goes to the slowest Learner.

    Separate runs at the same time share nothing, and so show what the cores themselves can give.
    """
    rows, speeds = [], {}
    for count in COUNTS:
        with tempfile.TemporaryDirectory() as folder:
            speeds[count], peak = train(Path(folder), 8 * scale, f"cluster.learners={count}")
            lines = metrics_of(Path(folder))[WARM_UP_ITERATIONS - 1 :]
        iteration = (lines[-1]["time"] - lines[0]["time"]) / (len(lines) - 1)
        waiting = np.mean([line.get("speed/all_reduce_seconds", 0) for line in lines[1:]])
        with concurrent.futures.ThreadPoolExecutor(count) as pool:
            apart = sum(pool.map(lambda _: ours(8 * scale, "cluster.learners=1")[0], range(count)))
        rows.append(
            {
                "Learners": str(count),
                "agent steps/s": f"{speeds[count]:,.0f}",
                "x one": f"{speeds[count] / speeds[1]:.2f}",
                "as many separate runs, x one": f"{apart / speeds[1]:.2f}",
                "ms an iteration": f"{iteration * 1e3:.0f}",
                "of which waiting": f"{waiting * 1e3:.0f}",
                "peak GB": f"{peak / 1e9:.1f}",
            }
        )
    return rows


def all_reduce(scale):
    """Of the default network's gradient, among processes that keep their cores busy and arrive together."""
    from gridarena.training.beginning import initial_weights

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
