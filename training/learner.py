"""PPO's update, as an RLlib `Learner` that takes the runner's columns as they are."""

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

import torch
from ray.rllib.core.columns import Columns
from ray.rllib.core.learner.torch.torch_learner import TorchLearner
from torch import Tensor

from gridarena.envs.errors import InputError
from gridarena.envs.jit import Array
from gridarena.models.network import Network, Weights
from gridarena.models.rl_module import TEAMMATES, MaskedModule
from gridarena.training.config import Algo
from gridarena.training.runner import module_name
from gridarena.training.tally import Tally

Batches = dict[str, dict[str, Array]]
"""The columns to learn from, for each module."""
LOSS_TERMS = ("policy_loss", "value_loss", "entropy", "kl", "clip_fraction")


class Lesson(NamedTuple):
    """The settings of one update."""

    algo: Algo
    lr: float
    entropy: float
    seed: int
    multiplier: float = 0.0
    """The price of cost, in reward."""


def ppo_loss(
    log_probabilities: Tensor, values: Tensor, rows: Mapping[str, Tensor], lesson: Lesson
) -> tuple[Tensor, Tensor]:
    """The loss, and the LOSS_TERMS for the logs."""
    clip, advantages = lesson.algo.clip, rows["advantages"]
    log_ratio = log_probabilities.gather(1, rows["actions"][:, None])[:, 0] - rows["log_probabilities"]
    ratio = log_ratio.exp()
    policy_loss = -torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages).mean()
    value_loss = (values - rows["value_targets"]).square().sum() / len(ratio)
    entropy = -(log_probabilities.exp() * log_probabilities).sum() / len(ratio)
    with torch.no_grad():
        kl, clipped = (ratio - 1 - log_ratio).mean(), ((ratio - 1).abs() > clip).float().mean()
        terms = torch.stack([policy_loss, value_loss, entropy, kl, clipped])
    return policy_loss + lesson.algo.value_coeff * value_loss - lesson.entropy * entropy, terms


class ColumnarLearner(TorchLearner):
    def configure_optimizers_for_module(self, module_id: str, config: Any = None) -> None:
        parameters = list(self._masked(module_id).parameters())
        optimizer = torch.optim.Adam(parameters, eps=1e-5, fused=True)
        self.register_optimizer(module_id=module_id, optimizer=optimizer, params=parameters)

    def compute_loss_for_module(self, *, module_id: str, config: Any, batch: Any, fwd_out: Any) -> Any:
        """`config` is a `Lesson`. Returns what `ppo_loss` does."""
        values = self._masked(module_id).network.values(fwd_out[Columns.EMBEDDINGS], batch.get(TEAMMATES))
        return ppo_loss(fwd_out[Columns.ACTION_DIST_INPUTS], values, batch, config)

    def learn(self, batches: Batches, lesson: Lesson) -> dict[str, float]:
        """In place of the stock `update`, whose bookkeeping for a minibatch costs as much as a small network."""
        torch.manual_seed(lesson.seed)  # so there is no generator to save, with dropout in the model too
        return Tally.of(self._train(module_id, columns, lesson) for module_id, columns in batches.items()).means()

    def _train(self, module_id: str, columns: Mapping[str, Array], lesson: Lesson) -> dict[str, float]:
        # Arrays from another process are read-only, which torch warns of although nothing here writes to them.
        with warnings.catch_warnings(action="ignore"):
            rows = {name: torch.as_tensor(column, device=self.device) for name, column in columns.items()}
        algo, module, optimizer = lesson.algo, self.module[module_id], self.get_optimizer(module_id)
        parameters = optimizer.param_groups[0]["params"]
        self._masked(module_id).network.compute_in(algo.precision, self.device)
        optimizer.param_groups[0]["lr"] = lesson.lr
        advantages, targets = rows["advantages"][:, 0], rows["value_targets"][:, 0]
        priced = advantages - lesson.multiplier * rows["advantages"][:, 1:].sum(dim=1)  # of cost, if it is learnt
        rows["advantages"] = (priced - priced.mean()) / (priced.std(correction=0) + 1e-8)
        logged = []
        for _ in range(algo.epochs):
            order = torch.randperm(len(targets)).to(self.device)
            for chosen in order.tensor_split(max(1, round(len(order) / algo.minibatch))):
                batch: dict[str, Any] = {name: column.index_select(0, chosen) for name, column in rows.items()}
                batch[Columns.OBS] = {
                    "planes": batch["planes"],
                    "features": batch["features"],
                    "action_mask": batch["mask"],
                }
                loss, terms = self.compute_loss_for_module(
                    module_id=module_id, config=lesson, batch=batch, fwd_out=module.forward_train(batch)
                )
                optimizer.zero_grad()
                loss.backward()
                norm = torch.nn.utils.clip_grad_norm_(parameters, algo.grad_clip, foreach=True)
                optimizer.step()
                logged.append(torch.cat([terms, norm[None]]))
        metrics = dict(zip((*LOSS_TERMS, "grad_norm"), torch.stack(logged).mean(0).tolist(), strict=True))
        if not math.isfinite(metrics["grad_norm"]):
            raise InputError(
                "training diverged: the gradients are not finite. The last checkpoint is kept; "
                "check the game's rewards, or lower algo.lr or algo.reward_scale"
            )
        unexplained = advantages.var(correction=0) / (targets.var(correction=0) + 1e-8)
        return metrics | {"explained_variance": 1 - float(unexplained)}

    def weights(self) -> list[Weights]:
        return [network.weights() for network in self._networks().values()]

    def load_weights(self, weights: Sequence[Weights]) -> None:
        for network, each in zip(self._networks().values(), weights, strict=True):
            network.load_weights(each)

    def parameters(self) -> list[Tensor]:
        return [parameter for network in self._networks().values() for parameter in network.parameters()]

    def memory(self) -> dict[str, Any]:
        """All that it has learnt, as plain arrays."""
        return {"weights": self.weights(), "moments": self._moments()}

    def load_memory(self, memory: Mapping[str, Any]) -> None:
        self.load_weights(memory["weights"])
        self._load_moments(memory["moments"])

    def _moments(self) -> list[dict[str, dict[str, Array]]]:
        """Adam's state for each network, by the parameters' names."""
        return [
            {
                name: {key: value.cpu().numpy().copy() for key, value in state.items()}
                for name, parameter in network.named_parameters()
                if (state := self.get_optimizer(module_id).state.get(parameter))
            }
            for module_id, network in self._networks().items()
        ]

    def _load_moments(self, moments: Sequence[Mapping[str, Mapping[str, Array]]]) -> None:
        for (module_id, network), each in zip(self._networks().items(), moments, strict=True):
            for name, state in each.items():
                parameter = network.get_parameter(name)
                tensors = {key: torch.tensor(value, device=self.device) for key, value in state.items()}
                # The fused update goes through memory in order, so the moments must lie as their parameter does.
                self.get_optimizer(module_id).state[parameter] = {
                    key: torch.empty_like(parameter).copy_(tensor) if tensor.ndim else tensor
                    for key, tensor in tensors.items()
                }

    def _masked(self, module_id: str) -> MaskedModule:
        return cast(MaskedModule, self.module[module_id].unwrapped())

    def _networks(self) -> dict[str, Network]:
        names = [module_name(index) for index in range(len(self.module))]
        return {name: self._masked(name).network for name in names}
