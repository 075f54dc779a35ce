"""Trained networks, with all that is needed to play them. It imports no Ray."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
from pydantic import Field

from gridarena.arrays import Array
from gridarena.envs.adapters.gym_env import GymEnv
from gridarena.envs.custom.source import CustomSource
from gridarena.envs.game import Game
from gridarena.envs.registry import env_of, game_class, game_names, make_source
from gridarena.envs.sim import rng
from gridarena.envs.sim.frames import push_frames
from gridarena.envs.sim.simulator import Observation
from gridarena.envs.source import Source
from gridarena.envs.trust import require_env
from gridarena.errors import InputError
from gridarena.models.custom_play import CustomPlay
from gridarena.models.inference import Inference
from gridarena.models.merging import likeliest_action
from gridarena.models.network import Blueprint, Weights, frozen
from gridarena.models.places import ATTENTION
from gridarena.options import Options, Positive, Share
from gridarena.safety.shielded import shielded

POLICY_FORMAT = 3


class Description(Options):
    format: int = POLICY_FORMAT
    env: dict[str, Any]
    view: dict[str, Any]
    frame_stack: Positive
    network: Blueprint
    networks: Positive
    """1 if all teams share a network, otherwise one a team or one a role."""
    roles: dict[str, Blueprint] = Field(default={})
    """If there are any, `network` tells only what all of them have in common."""
    shield: Share | None = None
    """The bound of the shield that it plays inside."""
    sample: bool = False
    """Whether it is meant to be played by drawing its actions, and not by taking the likeliest."""

    @property
    def blueprints(self) -> list[Blueprint]:
        return list(self.roles.values()) or [self.network] * self.networks


class Policy:
    """Trained networks, with the view and the frame stack that they were trained on."""

    def __init__(self, description: Description, weights: Sequence[Weights], device: str = "cpu") -> None:
        self.description, self.weights = description, weights
        self.networks = [frozen(*each).to(device) for each in zip(description.blueprints, weights, strict=True)]
        self._stacks: dict[str, Array] = {}
        self._memories: dict[str, Array] = {}
        self._generator = np.random.default_rng(0)

    @property
    def env(self) -> dict[str, Any]:
        """The `env` section of the config that it was trained with."""
        return dict(self.description.env)

    @property
    def frame_stack(self) -> int:
        return self.description.frame_stack

    @property
    def is_evaluation(self) -> bool:
        """Whether it judges positions for its game's search."""
        return self.description.network.search_nodes > 0

    def require_actions(self, name: str) -> None:
        if self.is_evaluation:
            raise InputError(f"{name} is an evaluation, and chooses no moves itself; it plays as engine:<its path>")

    def make_env(self, render_mode: str | None = None) -> Any:
        """The policy's game as a PettingZoo env, with its view and its shield; or a user's env, with its wrappers."""
        return env_of(self._source, render_mode)

    def make_gymnasium_env(self, render_mode: str | None = None) -> Any:
        """`make_env` for a single-player game, as a Gymnasium env."""
        return self.make_env(render_mode) if self._custom else GymEnv(self._game, render_mode)

    def reset(self, seed: int | None = None) -> None:
        """Forget all that `act` has seen. Call it whenever the env is reset. `seed` is for drawn actions."""
        self._stacks.clear()
        self._memories.clear()
        if self._custom:
            self._custom.reset()
        if seed is not None:
            self._generator = np.random.default_rng(seed)

    def act(self, observations: Any, infos: Any = None, agent: Any = None) -> Any:
        """What to give the env's `step`, given what the env returned. Call it once a step.

        In a user's AEC env, `agent` says whose turn it is.
        """
        if self._custom:
            return self._custom.act(observations, infos, agent, self._generator if self.description.sample else None)
        probabilities = self.probabilities(observations, infos)
        if not self.description.sample or not probabilities:
            q_values = self.description.network.q_values
            return {
                agent: likeliest_action(chances, infos[agent].get("action_moves"), q_values)
                for agent, chances in probabilities.items()
            }
        actions, chances = np.zeros((1, len(probabilities)), np.int64), np.array([list(probabilities.values())])
        rng.choose_where(actions == 0, chances, self._generator.random(actions.shape), actions)
        return dict(zip(probabilities, actions[0].tolist(), strict=True))

    def predict(self, observation: Any, info: Mapping[str, Any]) -> Any:
        """`act`, given what a Gymnasium env returned."""
        if self._custom:
            return self.act(observation, info)
        agent = self._game.agents[0]
        return self.act({agent: observation}, {agent: info})[agent]

    def probabilities(self, observations: Any, infos: Any = None, agent: Any = None) -> Any:
        """Each agent's action probabilities. Call this or `act`, once a step."""
        self.require_actions("this policy")
        if self._custom:
            return self._custom.probabilities(observations, infos, agent)
        if not observations:
            return {}
        rows = [self._observe(agent, observation, infos[agent]) for agent, observation in observations.items()]
        seen = Observation(*(np.array([part]) for part in zip(*rows, strict=True)))
        teams = dict(zip(self._game.agents, self._game.teams, strict=True))
        inference = Inference(self.networks, [teams.get(agent, 0) for agent in observations], seen)
        inference.memory[0] = [
            self._memories.get(agent, blank) for agent, blank in zip(observations, inference.memory[0], strict=True)
        ]
        inference.run(np.ones((1, len(rows)), np.bool_))
        self._memories |= zip(observations, inference.memory[0], strict=True)
        return dict(zip(observations, inference.outputs["probabilities"][0], strict=True))

    def _observe(self, agent: str, observation: Any, info: Mapping[str, Any]) -> Observation:
        inputs = self.description.network.inputs
        try:
            planes = np.array(self._game.view.to_planes(observation), order="C")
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
    def _source(self) -> Source:
        return shielded(own_source(self), self.description.shield)

    @property
    def _game(self) -> Game[Any, Any]:
        return cast(Game[Any, Any], self._source)

    @functools.cached_property
    def _custom(self) -> CustomPlay | None:
        if not isinstance(self._source, CustomSource):
            return None
        return CustomPlay(self._source.with_view(self.description.view), self.networks, self.frame_stack)


def own_source(policy: Policy, changes: Mapping[str, Any] | None = None) -> Source:
    """The game that a policy was trained on. A file does not get to choose just any function for us to call."""
    try:
        require_env(policy.env, changes or {})
    except InputError as error:
        raise InputError(f"the policy cannot be played: {error}") from None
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
    seen = source.with_view(description.view)
    offered = {seat: role.inputs.stacked(description.frame_stack) for role in seen.roles for seat in role.seats}
    needed = {seat: each.inputs for each in description.roles.values() for seat in each.seats or ()}
    if needed and needed != offered:
        raise InputError(f"{name} does not fit this game: its roles had other agents or other spaces")
    needs, gets = description.network.inputs, seen.inputs
    gets = dataclasses.replace(gets, features=gets.features + (description.shield is not None))
    if needs.entities and description.network.model["_target_"] == ATTENTION:  # it takes any number of them
        gets = dataclasses.replace(gets, shape=(needs.shape[0], *gets.shape[1:]))
    if needs != gets.stacked(description.frame_stack):
        raise InputError(
            f"{name} does not fit this game: through its view, {description.view}, it needs {needs}, and this "
            f"board gives {gets.stacked(description.frame_stack)}. An egocentric view fits boards of any size"
        )
