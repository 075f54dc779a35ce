"""Copies of whole games. A snapshot is one row of each of a simulator's arrays."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.device import Device
from gridarena.envs.sim.kernels import fill, kernel

NOWHERE = -1
"""In an array of rows: no row."""

Rows: TypeAlias = dict[str, Array]
"""Snapshots on the host. Every array has one row a game."""


class Snapshots:
    """Named arrays on a device, with one row a game."""

    def __init__(self, arrays: Mapping[str, Array], device: Device) -> None:
        self.arrays, self.device = dict(arrays), device
        views = {name: device.bytes_of(array) for name, array in arrays.items() if 0 not in array.shape}
        self._bytes = {name: view for name, view in views.items() if view is not None}
        self._others = views.keys() - self._bytes.keys()  # such as the objects that a third party's env saves

    def __reduce__(self) -> tuple[Any, ...]:
        return Snapshots, (self.arrays, self.device)  # a copy of a view would no longer be a view

    def blank(self, count: int) -> "Snapshots":
        """Room for that many games like these."""
        device = self.device
        shapes = {name: ((count, *array.shape[1:]), device.get(array[:0]).dtype) for name, array in self.arrays.items()}
        return Snapshots({name: device.zeros(*shape) for name, shape in shapes.items()}, device)

    def copy_from(self, source: "Snapshots", theirs: Array, ours: Array) -> None:
        """Row `theirs[i]` of `source` becomes row `ours[i]` here, unless either is NOWHERE. No two have one target."""
        others = self._others | source._others
        if names := [name for name in self._bytes if name not in others]:
            _copy(theirs, ours, *(tuple(each._bytes[name] for name in names) for each in (source, self)))
        for name in others:
            chosen = (theirs != NOWHERE) & (ours != NOWHERE)
            self.arrays[name][ours[chosen]] = source.arrays[name][theirs[chosen]]

    def clear(self, which: Array) -> None:
        """Fill these rows with zeros."""
        if self._bytes:
            _clear(which, tuple(self._bytes.values()))

    def read(self) -> Rows:
        return self.device.read(self.arrays)

    def write(self, rows: Mapping[str, Array]) -> None:
        self.device.write(self.arrays, rows)


@kernel
def _copy(g: int, theirs: Array, ours: Array, sources: tuple[Array, ...], targets: tuple[Array, ...]) -> None:
    if theirs[g] != NOWHERE and ours[g] != NOWHERE:
        for index in range(len(sources)):
            source, target = sources[index][theirs[g]], targets[index][ours[g]]
            for byte in range(np.uint64(len(source))):
                target[byte] = source[byte]


@kernel
def _clear(g: int, which: Array, arrays: tuple[Array, ...]) -> None:
    if which[g]:
        for index in range(len(arrays)):
            fill(arrays[index][g], 0, arrays[index].shape[1], 0)
