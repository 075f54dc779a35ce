"""How the rules are compiled and launched.

A `rule` is a function that compiled code calls. A `kernel` is a rule for one game, `g`, that Python launches over all
games: as a loop on the CPU, and with a thread a game on a GPU. So it allocates nothing, and writes only to its own
game's rows and to its scratch.
"""

import functools
import hashlib
import inspect
import os
import re
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, cast
from unittest import mock

import numba
import numpy as np
from numba.core.caching import UserProvidedCacheLocator

from gridarena.arrays import Array
from gridarena.files import require_writable

F = TypeVar("F", bound=Callable[..., Any])
P = ParamSpec("P")
_njit: Any = functools.partial(numba.njit, error_model="numpy")  # its annotations leave out the options used here
_ENVS = Path(__file__).parents[1]
# The files that hold compiled code, or constants that go into it.
_COMPILED = re.compile(rb"^@(rule|kernel|on_cpu)|^import numba|^RUNNING\b", re.MULTILINE)
unsigned = cast(Callable[[int], int], np.uint64)
"""For an index, which Numba would otherwise test for being negative."""


def rule(function: F) -> F:
    """It counts no references, which for a tuple of a dozen arrays would cost more than most rules do."""
    return cast(F, _njit(_nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)(function))


@rule
def fill(array: Array, start: int, stop: int, value: float) -> None:
    for index in range(np.uint64(start), np.uint64(stop)):  # unsigned, so that it becomes one memset
        array[index] = value


def on_cpu(function: F) -> F:
    """Compile a function that never runs on a GPU, and so may allocate and loop as it likes."""
    return cached(_njit(_nrt=True, cache=True, nogil=True), function)


class Kernel(Generic[P]):
    """Call it without `g`. Its first array has a row for each game, and decides where it runs.

    Before that array may come a parameter named `scratch`. The caller gives an empty NumPy array for it, and each
    game gets one of that shape to itself, with anything in it.
    """

    def __init__(self, function: Callable[Concatenate[int, P], None]) -> None:
        self.function, self.rule = function, rule(function)
        self.has_scratch = list(inspect.signature(function).parameters)[1] == "scratch"

    def __call__(self, *arguments: P.args, **_: P.kwargs) -> None:
        launch(arguments[self.has_scratch], self, arguments)

    def inside(self, launcher: Callable[..., None]) -> Callable[..., None]:
        """A copy of a function that calls `_rule`, for this kernel. Numba's cache would not find a closure again."""
        code = launcher.__code__.replace(co_filename=self.function.__code__.co_filename)
        copy = types.FunctionType(code, launcher.__globals__ | {"_rule": self.rule})
        copy.__qualname__ = self.function.__name__ + launcher.__name__
        return copy

    @functools.cached_property
    def loop(self) -> Callable[..., None]:
        return cached(_njit(_nrt=False, cache=True, nogil=True), self.inside(_loop))


def kernel(function: Callable[Concatenate[int, P], None]) -> Kernel[P]:
    return Kernel(function)


@functools.singledispatch
def launch(rows: Any, kernel: Kernel[...], arguments: tuple[Any, ...]) -> None:
    """Run a kernel for each of `rows`, which here is a NumPy array. A device registers its own type of array."""
    kernel.loop(0, len(rows), *arguments)


_rule: Any = None  # each copy of `_loop` has its own


def _loop(start: int, stop: int, *arguments: Any) -> None:
    for g in range(stop):  # from 0, so that the compiler knows that `g` is no negative index
        if g >= start:
            _rule(g, *arguments)


def converted(value: Any, convert: Callable[[Any], Any]) -> Any:
    """A kernel's arguments with each array converted, in nested tuples too."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(converted(each, convert) for each in value)
    return convert(value) if getattr(value, "ndim", 0) else value


def cached(jit: Callable[[Any], Any], function: F) -> F:
    """Apply one of Numba's decorators, so that it keeps what it compiles in our own folder."""
    folder = _cache_folder(Path(function.__code__.co_filename).parent)
    with mock.patch.multiple(numba.config, CACHE_DIR=folder, CACHE_LOCATOR_CLASSES=f"{__name__}.CacheByContent"):
        return cast(F, jit(function))


class CacheByContent(UserProvidedCacheLocator):
    """The folder's name stands for the sources, so a copy of them, as each job sends to a cluster, compiles nothing."""

    @classmethod
    def get_suitable_cache_subpath(cls, py_file: str) -> str:
        return Path(py_file).parent.name

    def get_source_stamp(self) -> int:
        return 0


@functools.cache
def _cache_folder(beside: Path) -> str:
    """A folder named after the compiled sources of the games, and those `beside` a function.

    Numba notices a change only in a function's own file, and would go on running the old version of a rule
    that the function takes from another.
    """
    sources = (path.read_bytes() for path in sorted({*_ENVS.rglob("*.py"), *beside.glob("*.py")}))
    digest = hashlib.sha256(b"".join(text for text in sources if _COMPILED.search(text)))
    home = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = Path(home, "gridarena", digest.hexdigest()[:16])
    require_writable(folder, "the cache of compiled games", "set XDG_CACHE_HOME to another folder")
    return str(folder)
