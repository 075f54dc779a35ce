"""The network as an RLlib `RLModule`. It also works with RLlib's own runners and learners."""

import dataclasses
from typing import Any

import numpy as np
from gymnasium import spaces
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import Tensor

from gridarena.envs.view import Inputs
from gridarena.models.network import Blueprint, Network

TEAMMATES = "teammates"


def observation_space(inputs: Inputs) -> spaces.Dict:
    """The observations that `MaskedModule` takes."""
    return spaces.Dict(
        planes=inputs.box(),
        features=spaces.Box(-np.inf, np.inf, (inputs.features,), np.float32),
        action_mask=spaces.Box(0, 1, (inputs.actions,), np.int8),
    )


def model_config(inputs: Inputs, model: dict[str, Any]) -> dict[str, Any]:
    """The `model_config` of a `MaskedModule`. `model` is that section of a training config."""
    return {"blueprint": {"inputs": dataclasses.asdict(inputs), "model": model}}


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    def setup(self) -> None:
        config: Any = self.model_config
        self.network = Network(Blueprint.parse(config["blueprint"]))

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        return {Columns.ACTION_DIST_INPUTS: self._forward_train(batch)[Columns.ACTION_DIST_INPUTS]}

    def _forward_train(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        seen = batch[Columns.OBS]
        log_probabilities, embeddings = self.network(seen["planes"], seen["features"], seen["action_mask"])
        return {Columns.ACTION_DIST_INPUTS: log_probabilities, Columns.EMBEDDINGS: embeddings}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Tensor:
        if embeddings is None:
            embeddings = self._forward_train(batch)[Columns.EMBEDDINGS]
        return self.network.values(embeddings, batch.get(TEAMMATES))[:, 0]
