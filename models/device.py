"""A simulator's arrays as torch tensors."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from gridarena.envs.sim.device import Device
from gridarena.envs.sim.kernels import Kernel, launch


class TensorDevice(Device):
    def __init__(self, device: torch.device) -> None:
        self._device = device

    def put(self, array: Any) -> Any:
        return torch.from_numpy(np.array(array)).to(self._device)

    def get(self, array: Any) -> Any:
        return array.cpu().numpy()

    def bytes_of(self, array: Any) -> Any:
        return array.view(len(array), -1).view(torch.uint8)


@launch.register
def _launch(rows: torch.Tensor, kernel: Kernel, arguments: tuple) -> None:  # type: ignore[type-arg]
    kernel(*_converted(arguments, lambda array: array.numpy() if torch.is_tensor(array) else array))


def _converted(value: Any, convert: Callable[[Any], Any]) -> Any:
    """With each array converted, in nested tuples too."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(_converted(each, convert) for each in value)
    return convert(value) if isinstance(value, torch.Tensor | np.ndarray) else value
