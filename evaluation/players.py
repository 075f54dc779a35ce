"""Who can take a seat: a scripted player or a trained policy."""

import dataclasses
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

import numpy as np

from gridarena.envs import rng
from gridarena.envs.batch import Batch, Observation, Observer, Source
from gridarena.envs.jit import Array
from gridarena.safety.shielded import shielded

if TYPE_CHECKING:
    from gridarena.models.policy import Policy

Mover = Callable[[Array, Array], Array]
"""(games, seats) -> their moves"""
NO_MOVE = -1
"""From a player that cannot be reached. The game is then unfinished, and counts for nobody."""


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
            draws, chances = batch.noise()[games, seats], observer.observation.mask[games, seats].astype(np.float32)
            thinks = draws >= self.blunders  # for a blunder the network is not asked
            if thinks.any():
                seen = observer.observation.at(games[thinks], seats[thinks])
                chances[thinks] = self.chances(seen, teams[seats[thinks]])
            if self.blunders:
                draws = draws * 2**20 % 1  # fresh bits
            return observer.moves(games, seats, rng.choose(chances, draws))

        return move

    def chances(self, seen: Observation, teams: Array) -> Array:
        """The probability that it takes each action, unless it blunders."""
        chances = self.policy.judge(seen, teams)
        return chances if self.sample else np.eye(chances.shape[1])[chances.argmax(axis=1)]
