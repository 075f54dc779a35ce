"""An encoder with a masked policy head and a value head."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self, cast

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from gridarena.arrays import Array
from gridarena.envs.registry import locate
from gridarena.envs.view import Inputs
from gridarena.errors import InputError
from gridarena.models.attention import Attention, SetAttention
from gridarena.models.distributions import distribution_for
from gridarena.models.encoders import MLP, ResidualCNN, linear, uninitialised
from gridarena.models.heads import Mixer, PopArt
from gridarena.models.memory import GRU, Stretches
from gridarena.models.normaliser import Normaliser, RunningMoments
from gridarena.models.places import MEMORY
from gridarena.models.sparse import compressed
from gridarena.options import Options

MOST_ONE_HOT_INPUTS, MOST_MEMORY = 2**16, 4096
STATE_WIDTH, SEAT_WIDTH, CRITIC_WIDTH = 128, 16, 64  # the first two embed an env's state, and one observation
# For bfloat16, torch compiles a kernel for each number of rows that it meets, so rows come in blocks.
ROW_BLOCK = 32
MOST_LIGHT_WEIGHTS = 2**15  # in layers this small, changing precision costs as much as it saves

Weights = dict[str, Array]
Precision = Literal["auto", "float32", "bfloat16"]


class Blueprint(Options):
    """All that is needed to build a network again."""

    inputs: Inputs
    """With the frames stacked."""
    model: dict[str, Any]
    """The encoder's class, under `_target_`, and its options."""
    central_critic: bool = False
    """Whether the critic also takes the mean of the living teammates' embeddings."""
    state: Inputs | None = None
    """The global state, for the critic or the mixer: the env's own, or with `state_seats` one seat's observation."""
    state_seats: int = 0
    q_values: bool = False
    """In the place of a policy and a critic."""
    temperature: float = Field(0.0, ge=0)
    """Of the softmax over those, by which it draws its actions."""
    mixed_members: int = 0
    cost_critic: bool = False
    normalises_inputs: bool = False
    normalises_returns: bool = False
    """Its values are then in units of `Network.value_unit`."""
    search_nodes: int = 0
    """If not 0, it is the evaluation of its game's search, and plays through that, with so many nodes a move."""
    seats: Sequence[int] | None = None
    """Those of its role, if the game has roles."""


class Output(NamedTuple):
    parameters: Tensor  # of its distribution; of discrete actions, their log-probabilities or Q-values
    embeddings: Tensor  # (batch, width). They end with the new memory, if there is any


class Network(nn.Module):
    is_informed: Tensor
    """Whether it has met rewards that differ. Only a network that normalises both inputs and returns keeps track."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint = blueprint
        self._precision, self._is_rough_after_sparse = torch.float32, False
        inputs, signals = blueprint.inputs, 1 + blueprint.cost_critic
        self.encoder, self.width = _build_encoder(blueprint.model, _one_hot(inputs))
        self._has_large_layers = isinstance(self.encoder, MLP) and self.encoder.later_weights > MOST_LIGHT_WEIGHTS
        is_ours = isinstance(self.encoder, MLP | ResidualCNN)
        if blueprint.q_values and isinstance(self.encoder, MLP | ResidualCNN):
            self.encoder.dense.normalise_layers()
        self.norm = nn.LayerNorm(self.width) if blueprint.q_values and not is_ours else None
        self.memory_width = _memory_width(blueprint.model)
        self.gru = GRU(self.width, self.memory_width) if self.memory_width else None
        self.width += self.memory_width
        self.actor = linear(self.width, inputs.actions, gain=0.01)
        self.distribution = distribution_for(inputs, blueprint.q_values, blueprint.temperature)
        self.state_width, self.seat_attention = blueprint.state_seats * SEAT_WIDTH or STATE_WIDTH, None
        self.state_encoder: nn.Module
        if blueprint.state and blueprint.state_seats and isinstance(self.encoder, Attention):
            self.state_encoder = Attention(_one_hot(blueprint.state), hidden=[CRITIC_WIDTH])
            self.seat_attention = SetAttention(CRITIC_WIDTH + 1, CRITIC_WIDTH, CRITIC_WIDTH, heads=4, layers=1)
            self.state_width = self.seat_attention.width
        elif blueprint.state:
            self.state_encoder = MLP(
                _one_hot(blueprint.state), hidden=[SEAT_WIDTH if blueprint.state_seats else STATE_WIDTH]
            )
        self.normaliser = self._normaliser_for(inputs, self.encoder)
        self.state_normaliser = self._normaliser_for(blueprint.state, self.state_encoder) if blueprint.state else None
        self.returns = RunningMoments(1) if blueprint.normalises_returns else None
        if self.normaliser and self.returns:
            self.register_buffer("is_informed", torch.zeros(1, dtype=torch.bool))
        if blueprint.mixed_members:
            self.mixer = Mixer(self.state_width, blueprint.mixed_members)
        self.critic: nn.Module
        if blueprint.state and not blueprint.q_values:
            joined = linear(self.width + self.state_width, CRITIC_WIDTH)
            self.critic = nn.Sequential(joined, nn.ReLU(), PopArt(CRITIC_WIDTH, signals))
        elif not blueprint.q_values:
            self.critic = linear(self.width, signals, gain=1)
            if blueprint.central_critic:
                self.critic = nn.Sequential(linear(2 * self.width, self.width), nn.ReLU(), self.critic)

    def _normaliser_for(self, inputs: Inputs, encoder: nn.Module) -> Normaliser | None:
        """Labels have no scale. An encoder that may share weights between pixels needs those to stay alike."""
        if not self.blueprint.normalises_inputs or inputs.categories:
            return None
        return Normaliser(inputs, by_channel=type(encoder) is not MLP)

    def compute_in(self, precision: Precision) -> Self:
        """Choose the encoder's arithmetic, once it is on its device. The weights and the heads stay in float32."""
        self._is_rough_after_sparse = precision == "bfloat16" or self._has_large_layers
        if precision == "auto":
            is_ours = type(self.encoder) in (MLP, ResidualCNN)
            precision = "bfloat16" if is_ours and _has_bfloat16(self.device) else "float32"
        self._precision = getattr(torch, precision)
        return self

    def forward(
        self, planes: Tensor, features: Tensor, mask: Tensor, memory: Tensor | Stretches | None = None
    ) -> Output:
        planes, features, mask = self.unpadded(planes, features, mask)
        embeddings = self.encode(planes, features)
        if self.norm is not None:
            embeddings = self.norm(embeddings)
        if self.gru is not None:  # the heads see the present beside the memory, and so learn as quickly as without
            embeddings = torch.cat([embeddings, self.gru.remember(embeddings, cast(Tensor, memory))], dim=1)
        logits = self.actor(embeddings).T.contiguous()  # turning the embeddings would turn all their gradients too
        return Output(self.distribution(logits, mask), embeddings)

    def values(self, embeddings: Tensor, context: Tensor | None = None) -> Tensor:
        """(batch, 1), or with a cost critic (batch, 2): the expected return, and the expected cost.

        `context` embeds the state, or the teammates. A critic of the state does not train the policy's layers.
        """
        if self.blueprint.state:
            embeddings = torch.cat([embeddings.detach(), cast(Tensor, context)], dim=1)
        elif self.blueprint.central_critic:
            embeddings = torch.cat([embeddings, torch.zeros_like(embeddings) if context is None else context], dim=1)
        values: Tensor = self.critic(embeddings)
        return values

    @property
    def value_unit(self) -> float:
        """The return that a value of 1 stands for."""
        return float(self.returns.size) if self.returns else 1.0

    @property
    def popart(self) -> PopArt | None:
        return cast(PopArt, cast(nn.Sequential, self.critic)[-1]) if self.blueprint.state else None

    @property
    def device(self) -> torch.device:
        return self.actor.weight.device

    def weights(self) -> Weights:
        return {name: value.cpu().contiguous().numpy().copy() for name, value in self.state_dict().items()}

    def load_weights(self, weights: Mapping[str, Array]) -> None:
        self.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})

    def encode(self, planes: Tensor, features: Tensor) -> Tensor:
        return self._encode(self.encoder, self.normaliser, self.blueprint.inputs, planes, features)

    def encode_state(self, planes: Tensor, features: Tensor) -> Tensor:
        inputs = cast(Inputs, self.blueprint.state)
        return self._encode(self.state_encoder, self.state_normaliser, inputs, planes, features)

    def _encode(
        self, encoder: nn.Module, normaliser: Normaliser | None, inputs: Inputs, planes: Tensor, features: Tensor
    ) -> Tensor:
        if normaliser:
            (planes, features), inputs = normaliser(planes, features), dataclasses.replace(inputs, high=1.0)
        fits = planes.shape[1:] == inputs.shape and not inputs.categories  # a dense layer refuses what does not
        rows = compressed(planes, 1 / inputs.high, self._precision) if fits and type(encoder) is MLP else None
        if self._precision == torch.float32 or (rows and not self._is_rough_after_sparse):
            return cast(Tensor, encoder(rows or self._as_floats(inputs, planes), features))
        count, spare = len(planes), -len(planes) % ROW_BLOCK
        padded = rows.padded(spare) if rows else self._as_floats(inputs, _padded(planes, spare))
        with torch.autocast(planes.device.type, self._precision):
            embeddings: Tensor = encoder(padded, _padded(features, spare))
        return embeddings[:count].float()

    def unpadded(self, planes: Tensor, features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Among roles that differ, the planes come as (batch, frames, values), and all is as long as the longest."""
        inputs = self.blueprint.inputs
        if self.blueprint.seats is None:
            return planes, features, mask
        if planes.shape[1:] != inputs.shape:
            planes = planes[:, :, : math.prod(inputs.shape) // planes.shape[1]].reshape(-1, *inputs.shape)
        return planes, features[:, : inputs.features], mask[:, : inputs.actions]

    def _as_floats(self, inputs: Inputs, planes: Tensor) -> Tensor:
        if inputs.categories:
            return nn.functional.one_hot(planes.long(), inputs.categories).flatten(1).to(self._precision)
        return planes.to(self._precision, copy=True).mul_(1 / inputs.high)


def _one_hot(inputs: Inputs) -> Inputs:
    """As an encoder gets them."""
    if not inputs.categories:
        return inputs
    if (count := math.prod(inputs.shape) * inputs.categories) > MOST_ONE_HOT_INPUTS:
        raise InputError(
            f"env.view: one-hot, this view has over {MOST_ONE_HOT_INPUTS:,} inputs; choose one with planes"
        )
    return dataclasses.replace(inputs, shape=(count,))


def _memory_width(model: Mapping[str, Any]) -> int:
    if type(width := model.get(MEMORY, 0)) is not int or not 0 <= width <= MOST_MEMORY:
        raise InputError(f"model.{MEMORY}: got {width!r}, but it should be a width from 0 to {MOST_MEMORY}")
    return width


def _padded(rows: Tensor, spare: int) -> Tensor:
    return torch.cat([rows, rows.new_zeros(spare, *rows.shape[1:])]) if spare else rows


def _has_bfloat16(device: torch.device) -> bool:
    """Whether the processor has instructions for it. Without them it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _build_encoder(model: Mapping[str, Any], inputs: Inputs) -> tuple[nn.Module, int]:
    """The encoder, and the width of what it returns."""
    target = model.get("_target_")
    kind = locate(target, "model._target_")
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)) or kind.__module__.startswith("torch."):
        raise InputError(f"model._target_: got {target}, but it should be your own torch.nn.Module class")
    options = {key: value for key, value in model.items() if key not in ("_target_", MEMORY)}
    try:
        encoder = kind(inputs, **options)
    except TypeError as error:
        raise InputError(
            f"model: {target} cannot be made from (inputs, **{options}): {error}. "
            "With model=custom it is given only the options that you name"
        ) from None
    with torch.no_grad():
        out = encoder.eval()(torch.zeros(2, *inputs.shape), torch.zeros(2, inputs.features))
    if not isinstance(out, Tensor) or out.ndim != 2:
        raise InputError(f"model._target_: {target} should return one tensor, of shape (batch, width)")
    return encoder.train(), out.shape[1]


def seats_of(blueprints: Sequence[Blueprint], teams: Sequence[int]) -> list[Array]:
    """A mask of the seats that each network plays: those of its role, or else the teams take the networks in turn."""
    seats, turns = np.arange(len(teams)), np.asarray(teams) % len(blueprints)
    return [
        turns == index if blueprint.seats is None else np.isin(seats, blueprint.seats)
        for index, blueprint in enumerate(blueprints)
    ]


def frozen(blueprint: Blueprint, weights: Mapping[str, Array]) -> Network:
    """A network for playing only."""
    with uninitialised():
        network = Network(blueprint)
    network.load_weights(weights)
    return network.eval().requires_grad_(False)
