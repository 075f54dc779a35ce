"""Trained networks, with all that is needed to play them. It imports no Ray."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.adapters.gym_env import GymEnv
from gridarena.envs.adapters.pettingzoo_env import GameEnv
from gridarena.envs.game import Game
from gridarena.envs.registry import game_class, game_names, is_game_class, locate, make_source
from gridarena.envs.sim import rng
from gridarena.envs.sim.frames import push_frames
from gridarena.envs.sim.simulator import Observation
from gridarena.envs.source import Source
from gridarena.errors import InputError
from gridarena.models.inference import Inference
from gridarena.models.network import Blueprint, Weights, frozen
from gridarena.options import Options, Positive, Share
from gridarena.safety.shielded import shielded

POLICY_FORMAT = 1


class Description(Options):
    format: int = POLICY_FORMAT
    env: dict[str, Any]
    view: dict[str, Any]
    frame_stack: Positive
    network: Blueprint
    networks: Positive
    """1 if all teams share a network, otherwise one a team."""
    shield: Share | None = None
    """The bound of the shield that it plays inside."""
    sample: bool = False
    """Whether it is meant to be played by drawing its actions, and not by taking the likeliest."""


class Policy:
    """Trained networks, with the view and the frame stack that they were trained on."""

    def __init__(self, description: Description, weights: Sequence[Weights], device: str = "cpu") -> None:
        self.description, self.weights = description, weights
        self.networks = [frozen(description.network, each).to(device) for each in weights]
        self._stacks: dict[str, Array] = {}
        self._generator = np.random.default_rng(0)

    @property
    def env(self) -> dict[str, Any]:
        """The `env` section of the config that it was trained with."""
        return dict(self.description.env)

    @property
    def frame_stack(self) -> int:
        return self.description.frame_stack

    def make_env(self, render_mode: str | None = None) -> GameEnv:
        """The policy's game as a PettingZoo env, with its view and inside its shield, if it has one."""
        return GameEnv(self._game, render_mode)

    def make_gymnasium_env(self, render_mode: str | None = None) -> GymEnv:
        """`make_env` for a single-player game, as a Gymnasium env."""
        return GymEnv(self._game, render_mode)

    def reset(self, seed: int | None = None) -> None:
        """Forget the frames that `act` has seen. Call it whenever the env is reset. `seed` is for drawn actions."""
        self._stacks.clear()
        if seed is not None:
            self._generator = np.random.default_rng(seed)

    def act(self, observations: Mapping[str, Any], infos: Mapping[str, Any]) -> dict[str, int]:
        """Each agent's action, given what a gridarena env returned. Call it once a step."""
        probabilities = self.probabilities(observations, infos)
        if not self.description.sample or not probabilities:
            return {agent: int(chances.argmax()) for agent, chances in probabilities.items()}
        actions, chances = np.zeros((1, len(probabilities)), np.int64), np.array([list(probabilities.values())])
        rng.choose_where(actions == 0, chances, self._generator.random(actions.shape), actions)
        return dict(zip(probabilities, actions[0].tolist(), strict=True))

    def predict(self, observation: Any, info: Mapping[str, Any]) -> int:
        """`act`, given what a Gymnasium env returned."""
        agent = self._game.agents[0]
        return self.act({agent: observation}, {agent: info})[agent]

    def probabilities(self, observations: Mapping[str, Any], infos: Mapping[str, Any]) -> dict[str, Array]:
        """Each agent's action probabilities. Call this or `act`, once a step."""
        if not observations:
            return {}
        rows = [self._observe(agent, observation, infos[agent]) for agent, observation in observations.items()]
        seen = Observation(*(np.array([part]) for part in zip(*rows, strict=True)))
        teams = dict(zip(self._game.agents, self._game.teams, strict=True))
        inference = Inference(self.networks, [teams.get(agent, 0) for agent in observations], seen)
        inference.run(np.ones((1, len(rows)), np.bool_))
        return dict(zip(observations, inference.outputs["probabilities"][0], strict=True))

    def _observe(self, agent: str, observation: Any, info: Mapping[str, Any]) -> Observation:
        inputs = self.description.network.inputs
        try:
            planes = np.array(self._game.to_planes(observation), order="C")
        except ValueError:
            raise InputError(
                f"the observation of {agent} does not fit the policy: make the env with "
                f"{self.description.view}, and with no frame stack around it"
            ) from None
        features = np.asarray(info["features"] if inputs.features else [], np.float32)
        if len(features) != inputs.features:
            raise InputError(f"the features of {agent} do not fit the policy: use policy.make_env()")
        stack = self._stacks.setdefault(agent, np.zeros(inputs.shape, inputs.dtype))
        push_frames(np.ones((1, 1), np.bool_), planes, stack)
        return Observation(stack, features, np.asarray(info.get("action_mask", np.ones(inputs.actions))))

    @functools.cached_property
    def _game(self) -> Game[Any, Any]:
        if maker := _foreign_maker(self):
            raise InputError(f"the policy is for {maker}, not a gridarena game; play it with evaluate, or export it")
        return cast(Game[Any, Any], shielded(own_source(self), self.description.shield))


def _foreign_maker(policy: Policy) -> str | None:
    """The function that makes the policy's env, if that is a third party's."""
    target: str | None = policy.env.get("_target_")
    return target if target and not is_game_class(locate(target, "the policy's env")) else None


def own_source(policy: Policy, changes: Mapping[str, Any] | None = None) -> Source:
    """The game that a policy was trained on. A file does not get to choose a function for us to call."""
    if "_target_" not in (changes or {}) and (target := _foreign_maker(policy)):
        raise InputError(
            f"the policy was trained on an env made by calling {target}; "
            f"to allow that call, give evaluate env._target_={target}"
        )
    return make_source(policy.env, changes)


def check_fit(policy: Policy, source: Source, name: str) -> None:
    """Refuse a policy that cannot play `source` through its own view."""
    description = policy.description
    trained_on = description.env.get("_target_") or description.env.get("name")
    is_relative = (
        isinstance(source, Game)
        and source.family
        and trained_on in game_names()
        and game_class(trained_on).family == source.family
    )
    if not is_relative and trained_on not in (source.name, source.config().get("_target_")):
        raise InputError(f"{name} is a policy for {trained_on}, and the game is {source.name}")
    needs, gets = description.network.inputs, source.with_view(description.view).inputs
    gets = dataclasses.replace(gets, features=gets.features + (description.shield is not None))
    if needs != gets.stacked(description.frame_stack):
        raise InputError(
            f"{name} does not fit this game: through its view, {description.view}, it needs {needs}, and this "
            f"board gives {gets.stacked(description.frame_stack)}. An egocentric view fits boards of any size"
        )
