"""An encoder of a set of entities, whose output depends on neither their order nor the room that is left."""

import math
from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn

from gridarena.envs.view import Inputs
from gridarena.errors import InputError
from gridarena.models.distributions import MASKED_LOGIT
from gridarena.models.encoders import Dense, Width, Widths, linear
from gridarena.options import Integer, Options


class _AttentionOptions(Options):
    width: Width = 32
    heads: Annotated[Integer, Field(ge=1, le=64)] = 2
    layers: Annotated[Integer, Field(ge=1, le=16)] = 2
    hidden: Widths = Field(default=[128])


class _Layer(nn.Module):
    """A transformer's, with normalisation first."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self._heads, self.norm = heads, nn.LayerNorm(width)
        self.queries, self.keys, self.values = (linear(width, width, gain=1) for _ in range(3))
        self.then = nn.Sequential(nn.LayerNorm(width), linear(width, width), nn.ReLU(), linear(width, width, gain=0.5))

    def forward(self, tokens: Tensor, present: Tensor, only_first: bool) -> Tensor:
        def by_head(values: Tensor) -> Tensor:
            return torch.unflatten(values, 2, (self._heads, -1)).transpose(1, 2)

        normed, asking = self.norm(tokens), slice(1 if only_first else None)
        queries, keys, values = map(by_head, (self.queries(normed[:, asking]), self.keys(normed), self.values(normed)))
        heard = nn.functional.scaled_dot_product_attention(queries, keys, values, present[:, None, None])
        tokens = tokens[:, asking] + heard.transpose(1, 2).flatten(2)
        out: Tensor = tokens + self.then(tokens)
        return out


class SetAttention(nn.Module):
    """What one who has these `own` values makes of a set. It has a token of its own, so the set may be empty."""

    def __init__(self, entity_values: int, own_values: int, width: int, heads: int, layers: int) -> None:
        super().__init__()
        self.of_own, self.of_entity = linear(own_values, width), linear(entity_values, width)
        self.embed = nn.Sequential(nn.ReLU(), linear(width, width))
        self.layers = nn.ModuleList(_Layer(width, heads) for _ in range(layers))
        self.width = 2 * width

    def forward(self, own: Tensor, entities: Tensor, present: Tensor) -> Tensor:
        """Returns what it has attended to, and each unit's maximum over the set."""
        first = self.of_own(own)[:, None]
        tokens = self.embed(torch.cat([first, first + self.of_entity(entities)], dim=1))
        present = nn.functional.pad(present, (1, 0), value=True)
        for layer in self.layers[:-1]:
            tokens = layer(tokens, present, only_first=False)
        most = tokens.masked_fill(~present[..., None], MASKED_LOGIT).amax(dim=1)
        return torch.cat([self.layers[-1](tokens, present, only_first=True)[:, 0], most], dim=1)


class Attention(nn.Module):
    """Options: the `width` of an entity's token, its `heads` and `layers`, and the `hidden` layers that follow them.

    Inputs that are no set go straight to those.
    """

    def __init__(self, inputs: Inputs, **options: Any) -> None:
        super().__init__()
        settings, self.attention, values = _AttentionOptions.parse(options, "model"), None, math.prod(inputs.shape)
        if settings.width % settings.heads:
            raise InputError(f"model.width: got {settings.width}, but it should be a multiple of model.heads")
        if inputs.entities:
            sizes = inputs.shape[1], inputs.features + 1, settings.width
            self.attention = SetAttention(*sizes, settings.heads, settings.layers)
            values = self.attention.width
        self.dense = Dense(values, inputs.features, settings.hidden)

    def forward(self, planes: Tensor, features: Tensor) -> Tensor:
        if self.attention:
            present = planes[..., 0] > 0
            if not (planes.is_meta or torch.compiler.is_exporting()):  # rows that the whole batch leaves empty
                planes, present = planes[:, (used := present.any(dim=0))], present[:, used]
            count = present.sum(dim=1, keepdim=True).to(features.dtype).log1p()  # which no mean or maximum shows
            planes = self.attention(torch.cat([features, count], dim=1), planes, present)
        out: Tensor = self.dense(planes.flatten(1), features)
        return out
