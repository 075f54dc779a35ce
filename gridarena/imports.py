"""Importing torch, Ray and Numba without paying for garbage collections that can find nothing."""

import contextlib
import gc
import sys
from collections.abc import Iterator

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
