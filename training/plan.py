"""A checked config, with all that follows from it."""

import copy
import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from gridarena.envs.batch import Batch, Source
from gridarena.envs.errors import InputError
from gridarena.envs.game import Game
from gridarena.envs.registry import make_source
from gridarena.machine import available_cpus
from gridarena.safety.shielded import shielded
from gridarena.training.checks import check
from gridarena.training.config import TrainConfig

if TYPE_CHECKING:
    from gridarena.models.network import Weights
    from gridarena.models.policy import Description

MOST_DEFAULT_THREADS = 4
# An MLP this narrow gains little from a second thread, and is ten times slower whenever that thread waits for a core.
ONE_THREAD_WIDTHS = range(129)

# The uses of a run's seed. Each gets a stream of its own, and none is the one that `evaluate` uses.
WEIGHTS, GAMES, MINIBATCHES, INTERIM_EVALUATION, FINAL_EVALUATION, VIDEOS, SEARCH = range(1, 8)


class Plan:
    def __init__(self, config: TrainConfig, is_checked: bool = False) -> None:
        """`is_checked` is for a config that has been through a `Plan` before, perhaps on another machine."""
        self._game = make_source(config.env)
        self.config = config.model_copy(update={"env": self._game.config()})
        self.source = shielded(self._game, config.safety.shield)
        self.judged_on = self._variant(config.evaluation.env, "evaluation")
        """With no shield: a policy brings its own."""
        if not is_checked:
            check(self)
            for stage in range(len(config.curriculum)):
                self.in_stage(stage)

    @property
    def threads(self) -> int:
        """For torch in this process, which has to share the cores with the workers of a private Ray."""
        cluster, model = self.config.cluster, self.config.model
        if cluster.learners:
            return 1
        hidden = model.get("hidden") if model["_target_"] == "gridarena.models.MLP" else None
        is_narrow = isinstance(hidden, list) and all(width in ONE_THREAD_WIDTHS for width in hidden)
        spare = available_cpus() - (cluster.overlap and not cluster.address) * cluster.runners
        return cluster.cpus or max(1, min(spare, 1 if is_narrow else MOST_DEFAULT_THREADS))

    def stage_at(self, agent_steps: int) -> int:
        """The stage after the curriculum's last is the game itself."""
        return sum(agent_steps >= stage.until_steps for stage in self.config.curriculum)

    def in_stage(self, stage: int) -> Self:
        staged = copy.copy(self)
        if stage < len(self.config.curriculum):
            game = self._variant(self.config.curriculum[stage].env, f"curriculum.{stage}")
            if self.networks > 1 and game.team_count != self.networks:
                raise InputError(f"curriculum.{stage}.env: with algo.policies=per_team the teams cannot change")
            staged.source = shielded(game, self.config.safety.shield)
        return staged

    def seed(self, use: int, *more: int) -> list[int]:
        return [self.config.seed, use, *more]

    def make_batch(self, size: int | None = None) -> Batch:
        games, frames = size or self.config.algo.games, self.config.frame_stack
        if self.config.runner == "pettingzoo" and isinstance(self.source, Game):
            from gridarena.envs.pettingzoo_batch import GameEnvBatch

            return GameEnvBatch(self.source, games, frames)
        return self.source.batch(games, frames)

    @property
    def yardsticks(self) -> Sequence[str]:
        """The scripted players that the learner is measured against."""
        chosen = self.config.evaluation.opponents
        return self.judged_on.player_names if chosen is None else chosen

    @property
    def networks(self) -> int:
        return self.source.team_count if self.config.algo.policies == "per_team" else 1

    @functools.cached_property
    def description(self) -> "Description":
        from gridarena.models.network import Blueprint
        from gridarena.models.policy import Description

        config = self.config
        inputs = self.source.inputs.stacked(config.frame_stack)
        return Description(
            env=self.judged_on.config(),
            view=self.source.view_config(),
            frame_stack=config.frame_stack,
            network=Blueprint(
                inputs=inputs,
                model=config.model,
                central_critic=config.algo.critic == "central",
                cost_critic=config.safety.method == "lagrangian",
            ),
            networks=self.networks,
            shield=config.safety.shield,
            sample=config.evaluation.sample,
        )

    def first_weights(self) -> "list[Weights]":
        """Those of `init_from`, or new ones."""
        import torch

        from gridarena.models.network import Network

        torch.set_num_threads(self.threads)
        torch.manual_seed(np.random.default_rng(self.seed(WEIGHTS)).integers(2**63))
        fresh = [Network(self.description.network).weights() for _ in range(self.networks)]
        return self._inherited(fresh, self.config.init_from) if self.config.init_from else fresh

    def _inherited(self, fresh: "list[Weights]", path: str) -> "list[Weights]":
        from gridarena.models.policy import check_fit
        from gridarena.models.storage import load_policy

        try:
            policy = load_policy(path)
            check_fit(policy, self._game, path)
        except InputError as error:
            raise InputError(f"init_from: {error}") from None
        theirs, ours = policy.description, self.description
        for what, there, here in (
            ("the view", self._game.with_view(theirs.view).view_config(), ours.view),
            ("frame_stack", theirs.frame_stack, ours.frame_stack),
            ("model", theirs.network.model, ours.network.model),
            ("a central critic", theirs.network.central_critic, ours.network.central_critic),
            ("safety=lagrangian", theirs.network.cost_critic, ours.network.cost_critic),
            ("safety=shield", theirs.shield is not None, ours.shield is not None),
        ):
            if there != here:
                raise InputError(f"init_from: {what} should be as in {path}, {there}, but is {here}")
        return [policy.weights[index % len(policy.weights)] for index in range(len(fresh))]

    def _variant(self, changes: Mapping[str, Any], section: str) -> Source:
        """The game with some options changed, which the same network has to fit."""
        if not changes:
            return self._game
        try:
            game = make_source(self._game.config(), changes)
            shielded(game, self.config.safety.shield)  # its bound has to be attainable there too
        except InputError as error:
            raise InputError(f"{section}.{error}") from None
        if (game.inputs, game.view_config()) != (self._game.inputs, self._game.view_config()):
            raise InputError(
                f"{section}.env: {changes} changes what the network sees, which it should not. "
                "An egocentric view with a view_radius fits boards of any size"
            )
        return game
