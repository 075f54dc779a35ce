"""Who can take a seat: here a scripted player or a trained policy, and elsewhere in this folder the other kinds."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from gridarena.envs.sim.actor import Actor, ScriptedActor
from gridarena.envs.sim.array_simulator import arrays_of
from gridarena.envs.sim.search_actor import Budget
from gridarena.envs.sim.simulator import Simulator
from gridarena.envs.source import Source
from gridarena.safety.shielded import shielded

if TYPE_CHECKING:
    from gridarena.models.policy import Policy

NO_MOVE = -1
"""From a player that cannot be reached. The game is then unfinished, and counts for nobody."""


class Player(ABC):
    """It belongs to no simulator, and makes an actor for each that it joins."""

    name: str

    @property
    def frames(self) -> int:
        """The depth of its frame stack."""
        return 1

    @property
    def members(self) -> "Sequence[Player]":
        """Those of a mixed team; otherwise only itself."""
        return [self]

    @property
    def uses_games_search(self) -> bool:
        """Whether its actor is a `GameSearch`."""
        return False

    def at(self, source: Source, seat: int) -> "Player":
        """The member that has this seat, where it holds the seat's team."""
        return self

    def equip(self, source: Source) -> Source:
        """The game as this player plays it, which in a single-player game may be inside a shield."""
        return source

    @abstractmethod
    def join(self, source: Source, simulator: Simulator) -> Actor:
        """Get ready to play in a simulator whose games have not begun."""


def members_in(players: Iterable[Player]) -> list[Player]:
    return [member for player in players for member in player.members]


@dataclasses.dataclass(frozen=True)
class Scripted(Player):
    name: str

    def join(self, source: Source, simulator: Simulator) -> Actor:
        return ScriptedActor(simulator, self.name)


@dataclasses.dataclass(frozen=True)
class Trained(Player):
    name: str
    policy: "Policy"
    sample: bool = False
    """Whether to draw actions from the policy, as in training, or to take the likeliest."""
    shield: bool = True
    """Whether its shield, if it has one, is enforced."""

    @property
    def frames(self) -> int:
        return self.policy.frame_stack

    @property
    def uses_games_search(self) -> bool:
        return self.policy.is_evaluation

    def equip(self, source: Source) -> Source:
        return shielded(source, self.policy.description.shield, enforced=self.shield)

    def join(self, source: Source, simulator: Simulator) -> Actor:
        from gridarena.models.actor import NetworkActor  # scripted players need no torch
        from gridarena.models.searching import search_with

        if self.uses_games_search:
            return search_with(
                self.policy.networks[0],
                arrays_of(simulator, self.name),
                Budget(self.policy.description.network.search_nodes),
            )
        observer = simulator.observer(self.frames, self.policy.description.view)
        return NetworkActor(simulator, observer, self.policy.networks, source.teams, self.sample)
