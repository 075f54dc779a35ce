"""The network as an RLlib `RLModule`. It also works with RLlib's own runners and learners."""

import dataclasses
from typing import Any, Self

import numpy as np
import torch
from gymnasium import spaces
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import Tensor

from gridarena.envs.view import Inputs
from gridarena.models.network import Blueprint, Network, Weights

TEAMMATES = "teammates"


def observation_space(inputs: Inputs) -> spaces.Dict:
    """The observations that `MaskedModule` takes."""
    return spaces.Dict(
        planes=inputs.box(),
        features=spaces.Box(-np.inf, np.inf, (inputs.features,), np.float32),
        action_mask=spaces.Box(0, 1, (inputs.actions,), np.int8),
    )


def _action_space(inputs: Inputs) -> spaces.Space[Any]:
    """Real actions are the network's own, in which -1 and 1 stand for the ends of the env's range."""
    if inputs.ranges:
        return spaces.Box(-np.inf, np.inf, (inputs.actions,), np.float32)
    return spaces.MultiDiscrete(list(inputs.choices)) if inputs.choices else spaces.Discrete(inputs.actions)


def model_config(inputs: Inputs, model: dict[str, Any]) -> dict[str, Any]:
    """The `model_config` of a `MaskedModule`. `model` is that section of a training config."""
    return {"blueprint": {"inputs": dataclasses.asdict(inputs), "model": model}}


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    @classmethod
    def of(cls, blueprint: Blueprint, weights: Weights) -> Self:
        seen, settings = observation_space(blueprint.inputs), {"blueprint": blueprint.plain()}
        with torch.random.fork_rng(devices=[]):
            module = cls(observation_space=seen, action_space=_action_space(blueprint.inputs), model_config=settings)
        module.network.load_weights(weights)
        module.eval()
        return module

    def setup(self) -> None:
        config: Any = self.model_config
        self.network = Network(Blueprint.parse(config["blueprint"]))

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        return {Columns.ACTION_DIST_INPUTS: self._forward_train(batch)[Columns.ACTION_DIST_INPUTS]}

    def _forward_train(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        seen = batch[Columns.OBS]
        parameters, embeddings = self.network(seen["planes"], seen["features"], seen["action_mask"])
        if self.network.blueprint.inputs.ranges:  # RLlib takes the deviations as logarithms
            means, deviations = parameters.chunk(2, dim=1)
            parameters = torch.cat([means, deviations.log()], dim=1)
        return {Columns.ACTION_DIST_INPUTS: parameters, Columns.EMBEDDINGS: embeddings}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Tensor:
        if embeddings is None:
            embeddings = self._forward_train(batch)[Columns.EMBEDDINGS]
        return self.network.values(embeddings, batch.get(TEAMMATES))[:, 0]
