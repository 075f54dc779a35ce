"""The network as an RLlib `RLModule`. It also works with RLlib's own runners and learners."""

import dataclasses
from typing import Any, Self, cast

import numpy as np
import torch
from gymnasium import spaces
from ray.rllib.core.columns import Columns
from ray.rllib.core.distribution.torch.torch_distribution import (
    TorchCategorical,
    TorchDiagGaussian,
    TorchMultiCategorical,
    TorchMultiDistribution,
)
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import Tensor

from gridarena.envs.view import Inputs
from gridarena.models.distributions import MASKED_LOGIT
from gridarena.models.encoders import uninitialised
from gridarena.models.memory import Stretches
from gridarena.models.network import Blueprint, Network, Weights

TEAMMATES, MEMORY = "teammates", "memory"


def observation_space(inputs: Inputs) -> spaces.Dict:
    """The observations that `MaskedModule` takes."""
    return spaces.Dict(
        planes=inputs.box(),
        features=spaces.Box(-np.inf, np.inf, (inputs.features,), np.float32),
        action_mask=spaces.Box(0, 1, (inputs.actions,), np.int8),
    )


def _action_space(inputs: Inputs) -> spaces.Space[Any]:
    """Real actions are the network's own, in which -1 and 1 stand for the ends of the env's range."""
    reals = spaces.Box(-np.inf, np.inf, (len(inputs.ranges),), np.float32)
    if not inputs.choices:
        return reals if inputs.ranges else spaces.Discrete(inputs.actions)
    choices = spaces.MultiDiscrete(list(inputs.choices))
    return spaces.Tuple((choices, reals)) if inputs.ranges else choices


def _distribution_class(inputs: Inputs) -> Any:
    """RLlib's, for that action space."""
    if not inputs.choices:
        return TorchDiagGaussian if inputs.ranges else TorchCategorical
    choices = cast(Any, TorchMultiCategorical).get_partial_dist_cls(input_lens=list(inputs.choices))
    if not inputs.ranges:
        return choices
    return cast(Any, TorchMultiDistribution).get_partial_dist_cls(
        child_distribution_cls_struct=(choices, TorchDiagGaussian),
        input_lens=[sum(inputs.choices), 2 * len(inputs.ranges)],
    )


def model_config(inputs: Inputs, model: dict[str, Any]) -> dict[str, Any]:
    """The `model_config` of a `MaskedModule`. `model` is that section of a training config."""
    return {"blueprint": {"inputs": dataclasses.asdict(inputs), "model": model}}


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    @classmethod
    def of(cls, blueprint: Blueprint, weights: Weights) -> Self:
        seen, settings = observation_space(blueprint.inputs), {"blueprint": blueprint.plain()}
        with uninitialised():
            module = cls(observation_space=seen, action_space=_action_space(blueprint.inputs), model_config=settings)
        module.network.load_weights(weights)
        module.eval()
        return module

    def setup(self) -> None:
        config: Any = self.model_config
        self.network = Network(Blueprint.parse(config["blueprint"]))
        self.action_dist_cls = _distribution_class(self.network.blueprint.inputs)

    def get_initial_state(self) -> dict[str, Any]:
        width = self.network.memory_width
        return {MEMORY: np.zeros(width, np.float32)} if width else {}

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        return {key: value for key, value in self._forward_train(batch).items() if key != Columns.EMBEDDINGS}

    def _forward_train(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        """With memory the batch has a time axis, as RLlib gives it. A Q-network's logits are ε-greedy."""
        network, seen = self.network, [batch[Columns.OBS][key] for key in ("planes", "features", "action_mask")]
        if width := network.memory_width:
            count, turns = seen[0].shape[:2]
            stretch = torch.arange(count, device=network.device).repeat_interleave(turns)
            output = network(
                *(part.flatten(0, 1) for part in seen), Stretches(stretch, batch[Columns.STATE_IN][MEMORY])
            )
        else:
            output = network(*seen)
        parameters, embeddings = output
        if network.blueprint.q_values:
            parameters = network.distribution.chances(parameters).log().clamp(min=MASKED_LOGIT)
        if reals := len(network.blueprint.inputs.ranges):  # RLlib takes the deviations as logarithms
            parameters = torch.cat([parameters[:, :-reals], parameters[:, -reals:].log()], dim=1)
        out: dict[str, Any] = {Columns.ACTION_DIST_INPUTS: parameters, Columns.EMBEDDINGS: embeddings}
        if width:
            out = {key: value.unflatten(0, (count, turns)) for key, value in out.items()}
            out[Columns.STATE_OUT] = {MEMORY: out[Columns.EMBEDDINGS][:, -1, -width:]}
        return out

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Tensor:
        if self.network.blueprint.state or self.network.blueprint.q_values:
            raise NotImplementedError("this network has no critic of a seat's own observation")
        if embeddings is None:
            embeddings = self._forward_train(batch)[Columns.EMBEDDINGS]
        return self.network.values(embeddings, batch.get(TEAMMATES))[..., 0]
