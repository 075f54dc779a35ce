"""Who can take a seat: a scripted player or a trained policy."""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from gridarena.envs import rng
from gridarena.envs.batch import Batch, Observation, Observer, Source
from gridarena.envs.errors import InputError
from gridarena.envs.jit import Array
from gridarena.envs.registry import game_names, make_source
from gridarena.evaluation.optimal import Optimal, is_optimal
from gridarena.safety.shielded import shielded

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

    def equip(self, source: Source) -> Source:
        """The game as this player plays it, which in a single-player game may be inside a shield."""

    def join(self, source: Source, batch: Batch) -> Mover:
        """Get ready to play in a batch that has not been reset yet."""


@dataclasses.dataclass(frozen=True)
class Scripted:
    name: str
    frames = 1

    def equip(self, source: Source) -> Source:
        return source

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
    shield: bool = True
    """Whether its shield, if it has one, is enforced."""

    @property
    def frames(self) -> int:
        return self.policy.frame_stack

    def equip(self, source: Source) -> Source:
        return shielded(source, self.policy.description.shield, enforced=self.shield)

    def join(self, source: Source, batch: Batch) -> Mover:
        return self.through(batch.observer(self.frames, self.policy.description.view), source, batch)

    def through(self, observer: Observer, source: Source, batch: Batch) -> Mover:
        """`join`, with an observer that already has the policy's view and stack."""
        teams = np.asarray(source.teams)

        def move(games: Array, seats: Array) -> Array:
            chances = self.chances(observer.observation.at(games, seats), teams[seats])
            return observer.moves(games, seats, rng.choose(chances, batch.noise()[games, seats]))

        return move

    def chances(self, seen: Observation, teams: Array) -> Array:
        """The probability that it takes each action."""
        chances = self.policy.judge(seen, teams)
        if not self.sample:
            chances = np.eye(chances.shape[1])[chances.argmax(axis=1)]
        elif self.blunders:
            chances += self.blunders * (seen.mask / seen.mask.sum(axis=1, keepdims=True) - chances)
        return chances


def find_policy(name: str) -> "Policy | None":
    """The policy that `name` stands for; None if it is not the path of one."""
    path = Path(name).expanduser()
    if (name.isidentifier() or is_optimal(name)) and not any(
        (path / part).exists() for part in ("policy.json", "policy", "config.yaml")
    ):
        return None
    from gridarena.models.policy import load_policy  # scripted players need no torch

    return load_policy(path)


def make_player(name: str, policy: "Policy | None", source: Source, sample: bool, shield: bool) -> Player:
    if policy is not None:
        from gridarena.models.policy import check_fit

        check_fit(policy, source, name)
        player = Trained(name, policy, sample, shield=shield)
        player.equip(source)  # refuses a bound that cannot be met in this game
        return player
    if is_optimal(name):
        return Optimal.named(name, source)
    if name not in source.player_names:
        raise InputError(
            f"players: {name!r} is not a run or policy folder, nor a scripted player of {source.name}: "
            + ", ".join(source.player_names)
        )
    return Scripted(name)


def seat_players(
    names: list[str], env: dict[str, object], sample: bool = False, shield: bool = True
) -> tuple[Source, list[Player]]:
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
    return source, [make_player(*named, source, sample, shield) for named in zip(names, policies, strict=True)]
