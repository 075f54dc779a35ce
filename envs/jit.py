"""How the rules are compiled: `kernel` for what Python calls, `rule` for what kernels call."""

import functools
import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
F = TypeVar("F", bound=Callable[..., Any])
# The files that hold compiled code, or constants that go into it.
_COMPILED = re.compile(rb"^@(rule|kernel|lean_kernel)|^import numba|^RUNNING\b", re.MULTILINE)


@functools.cache
def _cache_folder() -> str:
    """A folder named after all the compiled sources.

    Numba notices a change only in a kernel's own file, and would go on running the old version of a rule
    that the kernel takes from another.
    """
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    digest = hashlib.sha256(b"".join(text for text in sources if _COMPILED.search(text)))
    home = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return str(Path(home, "gridarena", digest.hexdigest()[:16]))


def _cached(function: F, **options: Any) -> F:
    settings: Any = numba.config
    before, settings.CACHE_DIR = settings.CACHE_DIR, _cache_folder()
    try:
        return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function))
    finally:
        settings.CACHE_DIR = before


def kernel(function: F) -> F:
    """Compile a function on its first call, and keep the result on disk."""
    return _cached(function, _nrt=True)


def lean_kernel(function: F) -> F:
    """A `kernel` that can neither allocate nor return an array.

    In exchange it counts no references, which for a tuple of a dozen arrays costs more than most rules do.
    """
    return _cached(function, _nrt=False)


def rule(function: F) -> F:
    """Compile a function, as lean as `lean_kernel`, that only compiled code can call."""
    options: dict[str, Any] = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(error_model="numpy", **options)(function))
