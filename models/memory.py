"""A GRU after the encoder. It takes one step of many seats, or whole stretches of their episodes."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from gridarena.models.encoders import make_orthogonal


class Stretches(NamedTuple):
    """Rows that are steps of several episodes. The rows of one stretch stand in the order of time."""

    stretch: Tensor  # (rows,): which one each row belongs to, from 0
    memory: Tensor  # (stretches, width): before each one's first step


class GRU(nn.GRU):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(inputs, width)
        for name, weights in self.named_parameters():
            nn.init.zeros_(weights) if "bias" in name else make_orthogonal(weights)

    def remember(self, embeddings: Tensor, before: Tensor | Stretches) -> Tensor:
        """The memory after each row."""
        if isinstance(before, Tensor):
            weights = self.weight_ih_l0, self.weight_hh_l0, self.bias_ih_l0, self.bias_hh_l0
            return torch.gru_cell(embeddings, before, *weights)  # type: ignore[arg-type]
        # torch wants all first steps, then all second steps and so on, with the longest stretches first.
        lengths = before.stretch.bincount()
        longest_first, by_stretch = lengths.argsort(descending=True, stable=True), before.stretch.argsort(stable=True)
        step = by_stretch.argsort() - (lengths.cumsum(0) - lengths)[before.stretch]
        order = (step * len(lengths) + longest_first.argsort()[before.stretch]).argsort()
        packed = PackedSequence(embeddings.index_select(0, order), step.bincount().cpu())
        after: Tensor = self(packed, before.memory[longest_first][None])[0].data
        return after.index_select(0, order.argsort())
