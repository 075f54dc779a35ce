"""Importing large libraries quickly, and telling a library from the user's own code."""

import contextlib
import gc
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

_MANY_MODULES = 100


@contextlib.contextmanager
def heavy_imports() -> Iterator[None]:
    """What a large import makes is there to stay, so later collections skip it too. That is a third of start-up."""
    before, was_collecting = len(sys.modules), gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > before + _MANY_MODULES:
            gc.freeze()
        if was_collecting:
            gc.enable()


def is_library(path: Path) -> bool:
    return any(path.is_relative_to(sysconfig.get_path(kind)) for kind in ("stdlib", "purelib", "platlib"))
