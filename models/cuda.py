"""Kernels on a GPU, a thread a game, on torch's tensors and in torch's stream. It needs the `gpu` extra."""

import functools
import gc
import warnings
import weakref
from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np
import torch
from numba import cuda

from gridarena.envs.sim.kernels import CacheByContent, Kernel, cached, converted

# Games branch a great deal, and there are few of them for a GPU. Small blocks spread them over all its processors.
THREADS_IN_A_BLOCK = 32

_rule: Any = None  # each copy of the two functions below has its own
_tables: dict[int, Any] = {}


def _grid(games: int, arguments: tuple[Any, ...]) -> None:
    g = cuda.grid(1)
    if g < games:
        _rule(g, *arguments)


def _grid_with_scratch(games: int, scratch: Any, arguments: tuple[Any, ...]) -> None:
    g = cuda.grid(1)
    if g < games:
        _rule(g, scratch[g], *arguments)


def grid_function(kernel: Kernel[...]) -> Callable[..., None]:
    """What each thread runs, before it is compiled."""
    return kernel.inside(_grid_with_scratch if kernel.has_scratch else _grid)


def grid_arguments(kernel: Kernel[...], arguments: tuple[Any, ...], rows: torch.Tensor) -> tuple[Any, ...]:
    """Those of `grid_function`, with scratch for every game."""
    if not kernel.has_scratch:
        return len(rows), arguments
    scratch = torch.from_numpy(arguments[0])
    return len(rows), scratch.new_empty((len(rows), *scratch.shape), device=rows.device), arguments[1:]


def launch(rows: torch.Tensor, kernel: Kernel[...], arguments: tuple[Any, ...]) -> None:
    if len(rows):
        stream = cuda.external_stream(torch.cuda.current_stream().cuda_stream)
        with warnings.catch_warnings(action="ignore"):  # that few games leave most of the GPU idle
            grid = _compiled(kernel)[-(-len(rows) // THREADS_IN_A_BLOCK), THREADS_IN_A_BLOCK, stream]
        grid(*converted(grid_arguments(kernel, arguments, rows), _for_numba))


@functools.cache
def _compiled(kernel: Kernel[...]) -> Any:
    # numba-cuda ignores the locator in Numba's config, and has a list of its own.
    with mock.patch("numba.cuda.core.caching.CacheImpl._locator_classes", [CacheByContent]):
        return cached(cuda.jit(cache=True), grid_function(kernel))


def _for_numba(array: Any) -> Any:
    """A NumPy array among a kernel's arguments is a table that never changes, such as a maze. It is sent once."""
    if not isinstance(array, np.ndarray):
        return cuda.as_cuda_array(array, sync=False)
    if id(array) not in _tables:
        _tables[id(array)] = _for_numba(torch.tensor(array, device="cuda"))
        weakref.finalize(array, _tables.pop, id(array))
    return _tables[id(array)]


class Graphed:
    """A function that runs once as it is, and then as a CUDA graph, which launches all of its kernels in one call."""

    def __init__(self, function: Callable[[], None]) -> None:
        self._function, self._has_run = function, False
        self._replay: Callable[[], None] | None = None

    def __call__(self) -> None:
        if self._has_run and self._replay is None:
            self._replay = self._capture()
        (self._replay or self._function)()
        self._has_run = True

    def _capture(self) -> Callable[[], None]:
        gc.collect()  # a reference cycle may hold an old graph, and freeing one during a capture breaks the capture
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.current_stream()
        try:
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):  # NCCL has threads of its own
                self._function()
        except RuntimeError as error:
            torch.cuda.set_stream(stream)
            reason = str(error.__context__ or error).partition("\n")[0]
            warnings.warn(
                f"the turn loop is no CUDA graph, and so is slow. Does the model read a tensor's values? {reason}",
                stacklevel=1,
            )
            return self._function
        return graph.replay
