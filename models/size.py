"""How large a network would be, found out before it is allocated."""

import contextlib
from typing import Any

import torch
from torch import Tensor, nn

from gridarena.envs.registry import locate
from gridarena.models.encoders import uninitialised
from gridarena.models.network import Blueprint, Network


def size_of(blueprint: Blueprint) -> tuple[int, list[int]]:
    """The number of its weights, and of the values that each of its encoder's layers returns for one observation."""
    locate(blueprint.model.get("_target_"), "model._target_")  # what its module makes on import has to be real
    with contextlib.suppress(Exception), torch.device("meta"):  # where tensors have shapes and no values
        return _built(blueprint)
    with uninitialised():  # a user's model may need values. A faulty one fails again here
        return _built(blueprint)


def _built(blueprint: Blueprint) -> tuple[int, list[int]]:
    """A network tries its encoder as it is made, on a batch of two."""
    layers = []

    def note(module: nn.Module, _: Any, output: Any) -> None:
        is_layer = not list(module.children()) and not getattr(module, "inplace", False)
        if is_layer and isinstance(output, Tensor):
            layers.append(output.numel() // 2)

    with nn.modules.module.register_module_forward_hook(note):
        network = Network(blueprint)
    return sum(weights.numel() for weights in network.parameters()), [*layers, network.width]
