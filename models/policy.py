"""The portable policy: safetensors weights and JSON. Opening one runs no pickle and imports no Ray."""

import dataclasses
import functools
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from gridarena.envs.batch import Observation, Source
from gridarena.envs.errors import InputError
from gridarena.envs.game import Game
from gridarena.envs.jit import Array
from gridarena.envs.options import Options, Positive, Share
from gridarena.envs.pettingzoo_env import GameEnv
from gridarena.envs.registry import game_class, game_names, is_game_class, locate, make_source
from gridarena.envs.view import Frame
from gridarena.files import write_atomically
from gridarena.models.network import Blueprint, Network, Precision, Weights, frozen
from gridarena.safety.shielded import shielded

POLICY_FORMAT = 1
DESCRIPTION_FILE, WEIGHTS_FILE = "policy.json", "weights.safetensors"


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


class Policy:
    """Trained networks, with the view and the frame stack that they were trained on."""

    def __init__(self, description: Description, weights: Sequence[Weights], precision: Precision = "float32") -> None:
        self.description, self.weights = description, weights
        self._networks: list[Network] = [frozen(description.network, each).compute_in(precision) for each in weights]
        self._stacks: dict[str, Array] = {}

    @property
    def env(self) -> dict[str, Any]:
        """The game's name and options: `gridarena.parallel_env(**policy.env)` makes it."""
        return dict(self.description.env)

    @property
    def frame_stack(self) -> int:
        return self.description.frame_stack

    def make_env(self, render_mode: str | None = None) -> GameEnv:
        """The policy's game as a PettingZoo env, with its view and inside its shield, if it has one."""
        if not isinstance(self._source, Game):
            raise InputError(f"the policy was trained on {self._source.name}; make that env yourself")
        return GameEnv(self._source, render_mode)

    def reset(self) -> None:
        """Forget the frames that `act` has seen. Call it whenever the env is reset."""
        self._stacks.clear()

    def act(self, observations: Mapping[str, Any], infos: Mapping[str, Any]) -> dict[str, int]:
        """Each agent's likeliest action, given what a gridarena env returned. Call it once a step."""
        return {agent: int(p.argmax()) for agent, p in self.probabilities(observations, infos).items()}

    def probabilities(self, observations: Mapping[str, Any], infos: Mapping[str, Any]) -> dict[str, Array]:
        """Each agent's action probabilities. Call this or `act`, once a step."""
        source, inputs, out = self._source, self.description.network.inputs, {}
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
        for index, network in enumerate(self._networks):
            rows = np.flatnonzero(teams % len(self._networks) == index)
            theirs = seen if len(rows) == len(teams) else Observation(*(part[rows] for part in seen))
            if len(rows):
                out[rows] = network.judge(theirs).log_probabilities.exp().numpy()
        return out

    @functools.cached_property
    def _source(self) -> Source:
        return shielded(own_source(self), self.description.shield)


def own_source(policy: Policy, changes: Mapping[str, Any] | None = None) -> Source:
    """The game that a policy was trained on. A file does not get to choose a function for us to call."""
    target = policy.env.get("_target_")
    if target and "_target_" not in (changes or {}) and not is_game_class(locate(target, "the policy's env")):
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


def save_policy(policy: Policy, folder: Path) -> None:
    """The description stays the same through a run, so the folder is whole at every moment of a new save."""
    tensors = {f"{i}.{name}": value for i, each in enumerate(policy.weights) for name, value in each.items()}
    write_atomically(folder / WEIGHTS_FILE, safetensors.numpy.save(tensors))
    write_atomically(folder / DESCRIPTION_FILE, json.dumps(policy.description.plain(), indent=2).encode() + b"\n")


def load_policy(path: str | os.PathLike[str]) -> Policy:
    """Open a policy folder, or the policy of a run folder."""
    folder = Path(path).expanduser()
    if not (folder / DESCRIPTION_FILE).is_file():
        folder /= "policy"
    if not (folder / DESCRIPTION_FILE).is_file():
        raise InputError(f"{path} holds no policy: it has neither {DESCRIPTION_FILE} nor policy/{DESCRIPTION_FILE}")
    try:
        stored = json.loads((folder / DESCRIPTION_FILE).read_bytes())
        if isinstance(stored, dict) and stored.get("format") != POLICY_FORMAT:
            raise InputError(f"it has format {stored.get('format')!r}, and this gridarena reads {POLICY_FORMAT}")
        description = Description.parse(stored, DESCRIPTION_FILE)
        weights: dict[str, Weights] = {}
        for key, value in safetensors.numpy.load_file(folder / WEIGHTS_FILE).items():
            if not np.isfinite(value).all():
                raise InputError(f"its weights {key} are not finite")
            index, _, name = key.partition(".")
            weights.setdefault(index, {})[name] = value
        return Policy(description, [weights[str(index)] for index in range(description.networks)])
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
        raise InputError(f"the policy in {folder} cannot be opened: {error}") from None
