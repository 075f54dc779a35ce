"""What this machine offers."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def available_cpus() -> int:
    """Those that this process may use, which in a container can be far fewer than the machine has."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min([count, *_quotas()]))


def _quotas() -> Iterator[int]:
    """In whole cores, of this process's control group and of each that it lies in."""
    own = ""
    with contextlib.suppress(OSError):
        own = OWN_CGROUPS.read_text().partition("0::/")[2].strip()
    places = [[CGROUPS / folder / "cpu.max"] for folder in (Path(own), *Path(own).parents)]
    for files in [*places, [CGROUPS / "cpu/cpu.cfs_quota_us", CGROUPS / "cpu/cpu.cfs_period_us"]]:  # versions 2 and 1
        with contextlib.suppress(OSError, ValueError):  # no such file, or "max" for no limit
            quota, period = (int(word) for file in files for word in file.read_text().split())
            if quota > 0:
                yield quota // period


def folder_for_sockets() -> str:
    """A socket's path has about 100 bytes, of which Ray takes 65. Schedulers often set a longer TMPDIR."""
    return folder if len(os.fsencode(folder := tempfile.gettempdir())) <= 32 else "/tmp"


@contextlib.contextmanager
def one_torch_thread() -> Iterator[None]:
    """For many small forward passes, each of which would otherwise wait for whichever core is busy."""
    with contextlib.ExitStack() as stack:
        if torch := sys.modules.get("torch"):  # scripted players have not loaded it
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield
