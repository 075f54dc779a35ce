"""A team of several players."""

import collections
import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.actor import Actor
from gridarena.envs.sim.simulator import Simulator
from gridarena.envs.source import Source
from gridarena.errors import InputError
from gridarena.evaluation.players.player import Player

AND = "+"


def team_of(source: Source, members: Sequence[Player], key: str = "players") -> Player:
    if len(members) == 1:
        return members[0]
    name = AND.join(member.name for member in members)
    if (seats := largest_team(source)) < len(members):
        raise InputError(
            f"{key}: {name} needs a team of {len(members)} seats, and the largest in {source.name} has {seats}"
        )
    return Team(name, tuple(members))


def largest_team(source: Source) -> int:
    return max(collections.Counter(source.teams).values())


@dataclasses.dataclass(frozen=True)
class Team(Player):
    """The seats of each team that it holds take its members in turn."""

    name: str
    players: tuple[Player, ...]

    @property
    def members(self) -> Sequence[Player]:
        return self.players

    @property
    def frames(self) -> int:
        return max(member.frames for member in self.players)

    def at(self, source: Source, seat: int) -> Player:
        return self.players[int(self._turns(source)[seat])]

    def join(self, source: Source, simulator: Simulator) -> Actor:
        turns, put = self._turns(source), simulator.device.put
        return _Sharing(
            [(each.join(source, simulator), put(turns == index)) for index, each in enumerate(self.players)]
        )

    def _turns(self, source: Source) -> Array:
        teams = list(source.teams)
        return np.array([teams[:seat].count(team) % len(self.players) for seat, team in enumerate(teams)])


class _Sharing(NamedTuple):
    actors: list[tuple[Actor, Array]]  # each with its seats

    def act(self, seats: Array, moves: Array) -> None:
        for actor, own in self.actors:
            actor.act(seats & own, moves)
