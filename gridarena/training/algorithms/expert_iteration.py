"""Expert iteration (Anthony et al., 2017), of values: a network learns what a search finds with its help.

A position's label is its chance to be won: the search's own value, mixed by TD(λ) with those that follow and with the
outcome. The network gives its logit.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import torch
from pydantic import Field
from torch import Tensor

from gridarena.envs.game import Game
from gridarena.options import Integer, Options
from gridarena.training.algorithms.algorithm import Algorithm, Samples, Schedule
from gridarena.training.algorithms.batch import Batch, lambda_returns
from gridarena.training.config import MLP, Algo

if TYPE_CHECKING:
    from gridarena.training.task import Task


class _Options(Options):
    nodes: Annotated[Integer, Field(ge=20, le=10**7)]


class ExpertIteration(Algorithm):
    def __init__(self, config: Algo, **options: Any) -> None:
        super().__init__(config)
        self._nodes = _Options.parse(options, "algo.options").nodes

    def blueprint(self, task: "Task") -> dict[str, Any]:
        config, source = task.config, task.source
        widths = source.view.widths_in_search if isinstance(source, Game) else ()
        self.refuse_if(not widths, "this view", "it needs one that a search takes; see experiment=engine_duel")
        hidden = config.model.get("hidden", ())
        fits = len(hidden) == len(widths) and all(map(int.__le__, hidden, widths))
        is_plain = config.model == {"_target_": MLP, "hidden": hidden} and fits
        self.refuse_if(not is_plain, "this model", f"the search runs an MLP with at most model.hidden={list(widths)}")
        self.refuse_if(not source.has_winner, "a game that nobody wins", "it learns the chance to win")
        paid = [key for key in config.env if key.endswith("_reward")]
        rewards = {f"env.{key}": (config.env[key], int(key == "win_reward")) for key in paid}
        needed = {
            "runner": (config.runner, "batched"),
            "frame_stack": (config.frame_stack, 1),
            "opponents.self_play": (config.opponents.self_play, 1),
            "algo.policies": (config.algo.policies, "shared"),
            "algo.reward_scale": (config.algo.reward_scale, 1),
            "algo.normalise_observations": (config.algo.normalise_observations, False),
            "algo.normalise_returns": (config.algo.normalise_returns, False),
        }
        for key, (given, wanted) in (needed | rewards).items():
            self.refuse_if(given != wanted, f"{key}={given}", f"it needs {wanted}")
        return super().blueprint(task) | {"search_nodes": self._nodes}

    def samples(self, batch: Batch, schedule: Schedule) -> Samples:
        steps, outputs, rows = batch.trajectory.steps, batch.trajectory.outputs, batch.rows()
        # What follows a random move says nothing of the positions before it.
        until_blunders = steps._replace(truncated=steps.truncated | outputs["strayed"])
        later = batch.at(lambda_returns(until_blunders, outputs["values"], self.config), rows)
        labels = batch.at(outputs["values"], rows).lerp(later, self.config.gae_lambda)
        return Samples({"rows": rows, "labels": labels.clamp(0, 1)}, {})

    def loss(
        self, batch: Batch, minibatch: Mapping[str, Tensor], schedule: Schedule
    ) -> tuple[Tensor, dict[str, Tensor]]:
        logits, labels = batch.values(minibatch["rows"], batch.forward(minibatch["rows"])), minibatch["labels"]
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, labels, reduction="sum")
        return loss, {"value_loss": loss, "squared_error": (logits.sigmoid() - labels).square().sum()}
