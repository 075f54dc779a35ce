"""A simulator's arrays as torch tensors: on a GPU, or on the CPU to check the GPU's path where there is none."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from gridarena.envs.sim.device import Device
from gridarena.envs.sim.kernels import Kernel, converted, launch


class TensorDevice(Device):
    def __init__(self, device: torch.device) -> None:
        self._device = device

    def put(self, array: Any) -> Any:
        return torch.from_numpy(np.array(array, order="C")).to(self._device)

    def get(self, array: Any) -> Any:
        return array.cpu().numpy()

    def bytes_of(self, array: Any) -> Any:
        return array.view(len(array), -1).view(torch.uint8)

    def repeating(self, function: Callable[[], None]) -> Callable[[], None]:
        if self._device.type != "cuda":
            return function
        from gridarena.models.cuda import Graphed

        return Graphed(function)


@launch.register(torch.Tensor)
def _launch(rows: torch.Tensor, kernel: Kernel[...], arguments: tuple[Any, ...]) -> None:
    if rows.is_cuda:
        from gridarena.models import cuda

        cuda.launch(rows, kernel, arguments)
    else:
        kernel(*converted(arguments, np.asarray))
