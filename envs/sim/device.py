"""Where a simulator's arrays live."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from gridarena.arrays import Array

T = TypeVar("T")


class Device:
    """The host, whose arrays are NumPy's. `gridarena.models.device` has one whose arrays are tensors."""

    def put(self, array: Array) -> Array:
        """A NumPy array as one of this device's. On the host it is not copied."""
        return array

    def get(self, array: Array) -> Array:
        """The inverse of `put`."""
        return array

    def bytes_of(self, array: Array) -> Array | None:
        """A view, (rows, bytes), through which a kernel can copy rows of any type. None if there is no such view."""
        if array.dtype.hasobject or not array.flags.c_contiguous:
            return None
        return array.reshape(len(array), -1).view(np.uint8)

    def repeating(self, function: Callable[[], None]) -> Callable[[], None]:
        """The quickest way to call a function again and again, if it always does the same to the same arrays."""
        return function

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike = np.float64) -> Array:
        return self.put(np.zeros(shape, dtype))

    def put_fields(self, arrays: T) -> T:
        """`put`, for each of a named tuple of arrays."""
        fields: Any = arrays
        moved: T = fields._make(map(self.put, fields))
        return moved

    def read(self, arrays: Mapping[str, Array]) -> dict[str, Array]:
        """NumPy copies."""
        return {name: self.get(array).copy() for name, array in arrays.items()}

    def write(self, arrays: Mapping[str, Array], values: Mapping[str, Array]) -> None:
        """The inverse of `read`. The arrays stay where they are, since a CUDA graph holds their addresses."""
        for name, array in arrays.items():
            array[:] = self.put(values[name])


HOST = Device()
