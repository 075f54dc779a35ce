"""What this machine offers."""

import contextlib
import functools
import os
import sys
import tempfile
from collections.abc import Iterator

import loky

LARGEST_KEPT_BLOCK = 31 * 2**20


def available_cpus() -> int:
    """Those that this process may use, which in a container can be far fewer than the machine has."""
    return int(loky.cpu_count())


def folder_for_sockets() -> str:
    """A socket's path has about 100 bytes, of which Ray and we take 75. Schedulers often set a longer TMPDIR."""
    return folder if len(os.fsencode(folder := tempfile.gettempdir())) <= 24 else "/tmp"


@contextlib.contextmanager
def one_torch_thread() -> Iterator[None]:
    """For many small forward passes, each of which would otherwise wait for whichever core is busy."""
    with contextlib.ExitStack() as stack:
        if torch := sys.modules.get("torch"):  # scripted players have not loaded it
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield


@functools.cache
def keep_freed_memory() -> None:
    """Without this, glibc hands each large batch's tensors back to the system, and the next pays for every page again.

    Once a block has been freed, it keeps twice as much at hand, for blocks up to that size: see mallopt(3).
    """
    bytes(LARGEST_KEPT_BLOCK)
