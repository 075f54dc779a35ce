"""A config, checked against its game and this machine, with all that follows from it."""

import contextlib
import functools
import math
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import psutil

from gridarena.envs.batch import Batch, Source
from gridarena.envs.errors import InputError
from gridarena.envs.game import Game
from gridarena.envs.registry import make_source
from gridarena.envs.single import ONLY
from gridarena.safety.shielded import shielded
from gridarena.training import archive
from gridarena.training.config import TrainConfig

if TYPE_CHECKING:
    from gridarena.models.network import Weights
    from gridarena.models.policy import Description

MOST_DEFAULT_THREADS = 4  # more only slow down networks of the default size

# The uses of a run's seed. Each gets a stream of its own, and none is the one that `evaluate` uses.
WEIGHTS, GAMES, MINIBATCHES, INTERIM_EVALUATION, FINAL_EVALUATION = range(1, 6)


class Plan:
    def __init__(self, config: TrainConfig) -> None:
        """Makes the checks that need no torch, so that most mistakes are reported at once."""
        self._game = make_source(config.env)
        self.config = config.model_copy(update={"env": self._game.config()})
        self.source = shielded(self._game, config.safety.shield)
        self.judged_on = self._evaluation_source()
        """With no shield: a policy brings its own."""
        self.threads = self._checked_threads()
        self._check_against_game()
        self._check_memory()
        self._check_snapshots()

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

    def check_gpus(self) -> None:
        if asked := self.config.cluster.gpus:
            import torch

            if asked > (allowed := min(1, torch.cuda.device_count())):
                raise InputError(
                    f"cluster.gpus: got {asked}, but at most {allowed} is allowed: this machine has "
                    f"{torch.cuda.device_count()} that torch can use, and the Learner takes one"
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

    def _checked_threads(self) -> int:
        available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        asked = self.config.cluster.cpus
        if asked is not None and asked > available:
            raise InputError(f"cluster.cpus: got {asked}, but this machine allows 1 to {available}")
        return asked or min(available, MOST_DEFAULT_THREADS)

    def _check_against_game(self) -> None:
        config, source = self.config, self.source
        if config.runner == "batched" and not isinstance(source, Game):
            raise InputError(f"runner: {source.name} is a PettingZoo env, so only runner=pettingzoo is allowed")
        for key, names in (
            ("opponents.scripted", config.opponents.scripted),
            ("evaluation.opponents", self.yardsticks),
        ):
            if unknown := [name for name in names if name not in source.player_names]:
                raise InputError(
                    f"{key}: {source.name} has no {unknown[0]!r}; allowed: {', '.join(source.player_names)}"
                )
        if config.opponents.scripted and source.team_count == 1:
            raise InputError(f"opponents: {source.name} has one team here, so only opponents=self_play is allowed")
        if config.safety.method == "lagrangian" and not source.has_costs:
            raise InputError(f"safety=lagrangian needs a game with costs, such as Pacman, and {source.name} has none")
        if config.replay.fraction and not source.has_snapshots:
            raise InputError(
                f"replay.fraction: {source.name} has no snapshot() and restore() methods, so only 0 is allowed"
            )
        if config.evaluation.games or config.evaluation.every_seconds is not None:
            self.judged_on.require_an_end()
        if config.replay.fraction and config.algo.games < 2:
            raise InputError("algo.games: failure replay needs at least 2, one to fail in and one to replay in")

    def _check_memory(self) -> None:
        algo, inputs = self.config.algo, self.source.inputs.stacked(self.config.frame_stack)
        rows = algo.games * algo.rollout * len(self.source.agents)
        needed = rows * (math.prod(inputs.shape) * np.dtype(inputs.dtype).itemsize + 64)
        _require_memory(
            needed, "algo.games x algo.rollout: the observations", "lower them, or choose a smaller env.view"
        )

    def _check_snapshots(self) -> None:
        """Try one, so that a third party's that cannot be saved is not first met at the end of training."""
        replay = self.config.replay
        if not self.source.has_snapshots or (isinstance(self.source, Game) and not replay.fraction):
            return
        frames = self.config.frame_stack
        with contextlib.closing(self.source.batch(1, frames)) as batch:
            batch.observer(frames)
            if not isinstance(self.source, Game):  # ours have their size before a reset, which would compile them
                batch.reset(ONLY, ONLY)
            size = len(archive.pack(batch.snapshot(ONLY)))
        kept = replay.pool_size + self.config.algo.games * (replay.max_distance // replay.snapshot_every + 1)
        if replay.fraction:
            _require_memory(kept * size, "replay.pool_size and replay.max_distance: the snapshots", "lower them")


def _require_memory(needed: int, what: str, advice: str) -> None:
    if needed > (allowed := psutil.virtual_memory().total / 4):
        raise InputError(
            f"{what} would take {needed / 1e9:,.1f} GB, and this machine allows {allowed / 1e9:,.1f}; {advice}"
        )
