"""This machine's cores."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path


def available_cpus() -> int:
    """Those that this process may use, which in a container can be far fewer than the machine has."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):  # no such file, or "max" for no limit
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        count = min(count, max(1, quota // period))
    return count


@contextlib.contextmanager
def one_torch_thread() -> Iterator[None]:
    """For many small forward passes, each of which would otherwise wait for whichever core is busy."""
    with contextlib.ExitStack() as stack:
        if torch := sys.modules.get("torch"):  # scripted players have not loaded it
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield
