"""Trained networks, with all that is needed to play them. It imports no Ray."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np

from gridarena.envs import rng
from gridarena.envs.batch import Observation, Source
from gridarena.envs.errors import InputError
from gridarena.envs.game import Game
from gridarena.envs.gym_env import GymEnv
from gridarena.envs.jit import Array
from gridarena.envs.options import Options, Positive, Share
from gridarena.envs.pettingzoo_env import GameEnv
from gridarena.envs.registry import game_class, game_names, is_game_class, locate, make_source
from gridarena.envs.view import Frame
from gridarena.models.network import Blueprint, Judgement, Network, Precision, Weights, frozen, mean_of_others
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

    def __init__(self, description: Description, weights: Sequence[Weights], precision: Precision = "float32") -> None:
        self.description, self.weights = description, weights
        self._networks: list[Network] = [frozen(description.network, each).compute_in(precision) for each in weights]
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
        return {
            agent: int(rng.choose(chances, self._generator.random(())) if self.description.sample else chances.argmax())
            for agent, chances in self.probabilities(observations, infos).items()
        }

    def predict(self, observation: Any, info: Mapping[str, Any]) -> int:
        """`act`, given what a Gymnasium env returned."""
        agent = self._game.agents[0]
        return self.act({agent: observation}, {agent: info})[agent]

    def probabilities(self, observations: Mapping[str, Any], infos: Mapping[str, Any]) -> dict[str, Array]:
        """Each agent's action probabilities. Call this or `act`, once a step."""
        source, inputs, out = self._game, self.description.network.inputs, {}
        teams = dict(zip(source.agents, source.teams, strict=True))
        for agent, observation in observations.items():
            try:
                planes = source.to_planes(observation)
            except ValueError:
                raise InputError(
                    f"the observation of {agent} does not fit the policy: make the env with "
                    f"{self.description.view}, and with no frame stack around it"
                ) from None
            stack = self._stacks.get(agent, Frame.blank(inputs, 1, 1).planes[0, 0])
            stack = self._stacks[agent] = np.concatenate([stack[len(planes) :], planes])
            info = infos[agent]
            mask = np.asarray(info.get("action_mask", np.ones(inputs.actions)))
            features = np.asarray(info["features"] if inputs.features else [], np.float32)
            if len(features) != inputs.features:
                raise InputError(f"the features of {agent} do not fit the policy: use policy.make_env()")
            seen = Observation(stack[None], features[None], mask[None])
            out[agent] = self.judge(seen, np.array([teams.get(agent, 0)]))[0]
        return out

    def judge(self, seen: Observation, teams: Array) -> Array:
        """Action probabilities, (rows, actions), for rows of stacked observations and each row's team."""
        out = np.empty(seen.mask.shape, np.float32)
        for _, rows, judgement in self._consult(seen, teams):
            out[rows] = judgement.log_probabilities.exp().numpy()
        return out

    def values(self, seen: Observation, teams: Array) -> Array:
        """The critic's expected return, (rows,), for rows of one game: a central critic takes them as teammates."""
        out = np.empty(len(teams), np.float32)
        for network, rows, judgement in self._consult(seen, teams):
            teammates = mean_of_others(judgement.embeddings, teams[rows])
            out[rows] = network.values(judgement.embeddings, teammates)[:, 0].numpy()
        return out

    def _consult(self, seen: Observation, teams: Array) -> Iterator[tuple[Network, Array, Judgement]]:
        for index, network in enumerate(self._networks):
            rows = np.flatnonzero(teams % len(self._networks) == index)
            theirs = seen if len(rows) == len(teams) else Observation(*(part[rows] for part in seen))
            if len(rows):
                yield network, rows, network.judge(theirs)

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
