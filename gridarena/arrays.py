"""The type of an array."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
"""In a simulator on a GPU it stands for a torch tensor too, which is indexed, sliced and reshaped in the same way."""
