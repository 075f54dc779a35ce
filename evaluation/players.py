"""Who can take a seat: a scripted player or a trained policy."""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from gridarena.envs import rng
from gridarena.envs.batch import Batch, Observer, Source
from gridarena.envs.errors import InputError
from gridarena.envs.jit import Array
from gridarena.envs.registry import game_names, make_source

if TYPE_CHECKING:
    from gridarena.models.policy import Policy

Mover = Callable[[Array, Array], Array]
"""(games, seats) -> their moves"""


class Player(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def frames(self) -> int:
        """The depth of its frame stack."""

    def join(self, source: Source, batch: Batch) -> Mover:
        """Get ready to play in a batch that has not been reset yet."""


@dataclasses.dataclass(frozen=True)
class Scripted:
    name: str
    frames = 1

    def join(self, source: Source, batch: Batch) -> Mover:
        return functools.partial(batch.scripted, self.name)


@dataclasses.dataclass(frozen=True)
class Trained:
    name: str
    policy: "Policy"
    sample: bool = False
    """Whether to draw actions from the policy, as in training, or to take the likeliest."""
    blunders: float = 0.0
    """The share of its draws that are from all allowed actions alike."""

    @property
    def frames(self) -> int:
        return self.policy.frame_stack

    def join(self, source: Source, batch: Batch) -> Mover:
        return self.through(batch.observer(self.frames, self.policy.description.view), source, batch)

    def through(self, observer: Observer, source: Source, batch: Batch) -> Mover:
        """`join`, with an observer that already has the policy's view and stack."""
        teams = np.asarray(source.teams)

        def move(games: Array, seats: Array) -> Array:
            seen = observer.observation.at(games, seats)
            chances = self.policy.judge(seen, teams[seats])
            if self.blunders:
                chances += self.blunders * (seen.mask / seen.mask.sum(axis=1, keepdims=True) - chances)
            actions = rng.choose(chances, batch.noise()[games, seats]) if self.sample else chances.argmax(axis=1)
            return observer.moves(games, seats, actions)

        return move


def find_policy(name: str) -> "Policy | None":
    """The policy that `name` stands for; None if it is not the path of one."""
    path = Path(name).expanduser()
    if name.isidentifier() and not any((path / part).exists() for part in ("policy.json", "policy", "config.yaml")):
        return None
    from gridarena.models.policy import load_policy  # scripted players need no torch

    return load_policy(path)


def make_player(name: str, policy: "Policy | None", source: Source, sample: bool = False) -> Player:
    if policy is not None:
        from gridarena.models.policy import check_fit

        check_fit(policy, source, name)
        return Trained(name, policy, sample)
    if name not in source.player_names:
        raise InputError(
            f"players: {name!r} is not a run or policy folder, nor a scripted player of {source.name}: "
            + ", ".join(source.player_names)
        )
    return Scripted(name)


def seat_players(names: list[str], env: dict[str, object], sample: bool = False) -> tuple[Source, list[Player]]:
    """The game and the players that a command names. An `env` with no game changes the first policy's."""
    policies = [find_policy(name) for name in names]
    first = next((policy for policy in policies if policy is not None), None)
    if "name" not in env and first is not None:
        from gridarena.models.policy import own_source

        source = own_source(first, env)
    elif "name" in env or "_target_" in env:
        source = make_source(env)
    else:
        raise InputError(
            "env: no player is a run or policy folder, so name the game with env=<name>: " + ", ".join(game_names())
        )
    return source, [make_player(*named, source, sample) for named in zip(names, policies, strict=True)]
