"""A checked config, with all that follows from it."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gridarena.envs.batch import Batch, Source
from gridarena.envs.errors import InputError
from gridarena.envs.game import Game
from gridarena.envs.registry import make_source
from gridarena.safety.shielded import shielded
from gridarena.training.checks import available_cpus, check
from gridarena.training.config import TrainConfig

if TYPE_CHECKING:
    from gridarena.models.network import Weights
    from gridarena.models.policy import Description

MOST_DEFAULT_THREADS = 4  # more only slow down networks of the default size

# The uses of a run's seed. Each gets a stream of its own, and none is the one that `evaluate` uses.
WEIGHTS, GAMES, MINIBATCHES, INTERIM_EVALUATION, FINAL_EVALUATION = range(1, 6)


class Plan:
    def __init__(self, config: TrainConfig) -> None:
        self._game = make_source(config.env)
        self.config = config.model_copy(update={"env": self._game.config()})
        self.source = shielded(self._game, config.safety.shield)
        self.judged_on = self._evaluation_source()
        """With no shield: a policy brings its own."""
        self.threads = config.cluster.cpus or min(available_cpus(), MOST_DEFAULT_THREADS)
        check(self)

    def seed(self, use: int, *more: int) -> list[int]:
        return [self.config.seed, use, *more]

    def make_batch(self) -> Batch:
        games, frames = self.config.algo.games, self.config.frame_stack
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
        from gridarena.models.policy import check_fit, load_policy

        try:
            policy = load_policy(path)
            check_fit(policy, self._game, path)
        except InputError as error:
            raise InputError(f"init_from: {error}") from None
        theirs, ours = policy.description, self.description
        for what, there, here in (
            ("the view", theirs.view, ours.view),
            ("frame_stack", theirs.frame_stack, ours.frame_stack),
            ("model", theirs.network.model, ours.network.model),
            ("a central critic", theirs.network.central_critic, ours.network.central_critic),
            ("safety=lagrangian", theirs.network.cost_critic, ours.network.cost_critic),
            ("safety=shield", theirs.shield is not None, ours.shield is not None),
        ):
            if there != here:
                raise InputError(f"init_from: {what} should be as in {path}, {there}, but is {here}")
        return [policy.weights[index % len(policy.weights)] for index in range(len(fresh))]

    def _evaluation_source(self) -> Source:
        if not (changes := self.config.evaluation.env):
            return self._game
        try:
            judged_on = make_source(self._game.config(), changes)
            shielded(judged_on, self.config.safety.shield)  # its bound has to be attainable there too
        except InputError as error:
            raise InputError(f"evaluation.{error}") from None
        if (judged_on.inputs, judged_on.view_config()) != (self._game.inputs, self._game.view_config()):
            raise InputError(f"evaluation.env: {changes} changes what the network sees, which it should not")
        return judged_on
