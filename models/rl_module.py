"""The network as an RLlib `RLModule`. It works under RLlib's own PPO, APPO, IMPALA and DQN."""

import dataclasses
from typing import Any, Self, cast

import numpy as np
import torch
from gymnasium import spaces
from ray.rllib.algorithms.dqn.dqn_learner import QF_NEXT_PREDS, QF_PREDS, QF_TARGET_NEXT_PREDS
from ray.rllib.core.columns import Columns
from ray.rllib.core.distribution.torch.torch_distribution import (
    TorchCategorical,
    TorchDiagGaussian,
    TorchMultiCategorical,
    TorchMultiDistribution,
)
from ray.rllib.core.learner.utils import make_target_network
from ray.rllib.core.rl_module.apis import (
    TARGET_NETWORK_ACTION_DIST_INPUTS,
    InferenceOnlyAPI,
    QNetAPI,
    TargetNetworkAPI,
    ValueFunctionAPI,
)
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.utils.schedules.scheduler import Scheduler
from torch import Tensor

from gridarena.envs.view import Inputs
from gridarena.errors import InputError
from gridarena.models.distributions import MASKED_LOGIT
from gridarena.models.encoders import uninitialised
from gridarena.models.memory import Stretches
from gridarena.models.network import Blueprint, Network, Output, Weights

TEAMMATES, MEMORY = "teammates", "memory"
BEYOND_ANY_LOG_CHANCE = 50.0
SEQUENCE_TURNS = 16  # through which a GRU learns
Batch = dict[str, Any]


class _Observations(spaces.Dict):
    """It tells a module all of its inputs, of which boxes can say only a part."""

    inputs: Inputs


def observation_space(inputs: Inputs) -> spaces.Dict:
    """The observations that `MaskedModule` takes."""
    space = _Observations(
        planes=inputs.box(),
        features=spaces.Box(-np.inf, np.inf, (inputs.features,), np.float32),
        action_mask=spaces.Box(0, 1, (inputs.actions,), np.int8),
    )
    space.inputs = inputs
    return space


def action_space(inputs: Inputs) -> spaces.Space[Any]:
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


def model_config(inputs: Inputs, model: dict[str, Any], q_values: bool = False) -> dict[str, Any]:
    """The `model_config` of a `MaskedModule`. `model` is that section of a training config."""
    model = {"_target_": "gridarena.models.MLP", **model}
    return {"blueprint": {"inputs": dataclasses.asdict(inputs), "model": model, "q_values": q_values}}


class MaskedModule(TorchRLModule, ValueFunctionAPI, QNetAPI, TargetNetworkAPI, InferenceOnlyAPI):
    """Its `model_config` may have a training config's `model`. Under DQN it is a Q-network, with no dueling heads."""

    target: Network
    """Only on a Learner of APPO or DQN."""

    @classmethod
    def of(cls, blueprint: Blueprint, weights: Weights) -> Self:
        seen, settings = observation_space(blueprint.inputs), {"blueprint": blueprint.plain()}
        with uninitialised():
            module = cls(observation_space=seen, action_space=action_space(blueprint.inputs), model_config=settings)
        module.network.load_weights(weights)
        module.eval()
        return module

    def setup(self) -> None:
        config: Any = self.model_config
        if config.get("num_atoms", 1) > 1:
            raise InputError("num_atoms: a MaskedModule has no distributions of Q-values, so only 1 is allowed")
        if "blueprint" not in config:
            inputs = cast(_Observations, self.observation_space).inputs
            config = config | model_config(inputs, config.get("model", {}), q_values="double_q" in config)
        self.network = Network(Blueprint.parse(config["blueprint"]))
        self.model_config = {"max_seq_len": SEQUENCE_TURNS, **config}
        self.action_dist_cls = _distribution_class(self.network.blueprint.inputs)
        self._epsilon = Scheduler(config["epsilon"]) if config.get("epsilon") else None
        if self._epsilon:
            self.network.distribution.get_buffer("epsilon").zero_()

    def get_initial_state(self) -> dict[str, Any]:
        width = self.network.memory_width
        return {MEMORY: np.zeros(width, np.float32)} if width else {}

    def _forward(self, batch: Batch, **kwargs: Any) -> Batch:
        return {key: value for key, value in _policy(self.network, batch).items() if key != Columns.EMBEDDINGS}

    def _forward_exploration(self, batch: Batch, t: int = 0, **kwargs: Any) -> Batch:
        """Without a schedule of RLlib's, ε is the one among the weights."""
        if self._epsilon:
            self.network.distribution.get_buffer("epsilon").fill_(self._epsilon.update(t))
        return self._forward(batch)

    def _forward_train(self, batch: Batch, **kwargs: Any) -> Batch:
        if Columns.LOSS_MASK in batch and Columns.ACTION_LOGP in batch:
            # RLlib's V-trace takes the row that it bootstraps from for a step that earns nothing and ends the episode,
            # and so loses all that comes after a fragment. With an importance weight of 0, the row keeps its value.
            batch[Columns.ACTION_LOGP].masked_fill_(~batch[Columns.LOSS_MASK].bool(), BEYOND_ANY_LOG_CHANCE)
        if not (self.network.blueprint.q_values and Columns.NEXT_OBS in batch):
            return _policy(self.network, batch)
        seen = batch[Columns.NEXT_OBS]
        mask = seen["action_mask"].bool()  # an env may allow nothing where it is cut off
        after = {
            Columns.OBS: {**seen, "action_mask": mask | ~mask.any(dim=-1, keepdim=True)},
            Columns.STATE_IN: batch.get(Columns.NEXT_STATE_IN),
        }
        with torch.no_grad():
            targets = {
                QF_NEXT_PREDS: _outputs(self.network, after)[0],
                QF_TARGET_NEXT_PREDS: _outputs(self.target, after)[0],
            }
        return self.compute_q_values(batch) | targets

    def compute_values(self, batch: Batch, embeddings: Any = None) -> Tensor:
        if self.network.blueprint.state or self.network.blueprint.q_values:
            raise NotImplementedError("this network has no critic of a seat's own observation")
        if embeddings is None:
            embeddings = _outputs(self.network, batch).embeddings
        return self.network.values(embeddings, batch.get(TEAMMATES))[..., 0]

    def compute_q_values(self, batch: Batch) -> Batch:
        """That of a masked action is far below any other."""
        return {QF_PREDS: _outputs(self.network, batch).parameters}

    def make_target_networks(self) -> None:
        self.target = cast(Network, make_target_network(self.network))

    def get_target_network_pairs(self) -> list[tuple[Any, Any]]:
        return [(self.network, self.target)]

    def forward_target(self, batch: Batch) -> Batch:
        return {TARGET_NETWORK_ACTION_DIST_INPUTS: _policy(self.target, batch)[Columns.ACTION_DIST_INPUTS]}

    def get_non_inference_attributes(self) -> list[str]:
        return ["target"]


def _outputs(network: Network, batch: Batch) -> Output:
    """With memory the batch has a time axis, as RLlib gives it, and so do these."""
    seen = [batch[Columns.OBS][key] for key in ("planes", "features", "action_mask")]
    if not network.memory_width:
        return cast(Output, network(*seen))
    count, turns = seen[0].shape[:2]
    stretch = torch.arange(count, device=network.device).repeat_interleave(turns)
    output = network(*(part.flatten(0, 1) for part in seen), Stretches(stretch, batch[Columns.STATE_IN][MEMORY]))
    return Output(*(part.unflatten(0, (count, turns)) for part in output))


def _policy(network: Network, batch: Batch) -> Batch:
    """A Q-network's logits are ε-greedy."""
    parameters, embeddings = _outputs(network, batch)
    if network.blueprint.q_values:
        chances = network.distribution.chances(parameters.flatten(0, -2)).view(parameters.shape)
        parameters = chances.log().clamp(min=MASKED_LOGIT)
    if reals := len(network.blueprint.inputs.ranges):  # RLlib takes the deviations as logarithms
        parameters = torch.cat([parameters[..., :-reals], parameters[..., -reals:].log()], dim=-1)
    out: Batch = {Columns.ACTION_DIST_INPUTS: parameters, Columns.EMBEDDINGS: embeddings}
    if width := network.memory_width:
        out[Columns.STATE_OUT] = {MEMORY: embeddings[:, -1, -width:]}
    return out
