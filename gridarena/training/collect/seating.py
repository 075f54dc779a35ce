"""Who plays which seat in a collector's games. An opponent keeps its seats for a whole game."""

import copy
import dataclasses
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.results import Results
from gridarena.envs.sim import rng
from gridarena.envs.sim.actor import Actor
from gridarena.envs.sim.kernels import kernel, rule
from gridarena.envs.sim.simulator import Observer, Simulator
from gridarena.envs.sim.totals import count
from gridarena.envs.source import Source
from gridarena.evaluation.players.player import Scripted
from gridarena.models.actor import NetworkActor
from gridarena.models.network import Network
from gridarena.tally import Tally
from gridarena.training.collect.league import Opponent
from gridarena.training.task import Task

NOBODY = -1


@dataclasses.dataclass
class _Slot:
    """An actor, which the next frozen policy takes over once its own has left the league."""

    actor: Actor
    networks: Sequence[Network]
    opponent: Opponent | None


class _Table(NamedTuple):
    teams: Array  # (seats,)
    opponent: Array  # (games,): its number in the league; NOBODY in self-play
    learning: Array  # (games, seats)
    numbers: Array  # (slots,): each one's opponent, or NOBODY
    marks: Array  # (slots,): a draw in [0, 1) goes to the slot with the highest mark that it reaches
    scores: Array  # (games, slots, 2): the learner's, as a sum and a count


class Seating:
    def __init__(
        self,
        task: Task,
        source: Source,
        simulator: Simulator,
        observer: Observer,
        networks: Sequence[Network],
        memory: Array | None,
    ) -> None:
        """Frozen copies share the learner's `memory`, since a seat has one player. Others get their own, at once."""
        self._config, self._teams, self._networks, self._memory = task.config.opponents, source.teams, networks, memory
        players = {name: Scripted(name) for name in self._config.scripted} | {
            name: task.player_on(name, networks[0].device) for name in self._config.players
        }
        self._actors = {name: player.join(source, simulator) for name, player in players.items() if max(source.teams)}
        self._simulator, self._observer, put = simulator, observer, simulator.device.put
        self.opponent = put(np.full(len(simulator.over), NOBODY))
        self.learning = put(np.ones(simulator.acting.shape, np.bool_))
        self.slots: list[_Slot] = []
        self._seats = put(np.zeros(simulator.acting.shape, np.bool_))
        self._table = self._blank_table()

    def admit(self, opponents: Sequence[Opponent]) -> bool:
        """Before a rollout: these are the league's members now. Returns whether they have needed more slots."""
        slots_before = len(self.slots)
        new = {each.number: each for each in opponents if max(self._teams)}  # a curriculum may have a single team
        for slot in self.slots:
            slot.opponent = slot.opponent and new.pop(slot.opponent.number, None)
        for opponent in new.values():
            slot = next((slot for slot in self.slots if slot.opponent is None), None) or self._add_slot(opponent)
            slot.opponent = opponent
            for network, weights in zip(slot.networks, opponent.weights or (), strict=True):
                network.load_weights(weights)
        held, put = [slot.opponent for slot in self.slots], self._simulator.device.put
        self._table.numbers[:] = put(np.array([each.number if each else NOBODY for each in held], np.int64))
        # They go by the league's order, since a resumed run may have the same opponents in other slots.
        sums = itertools.accumulate((each.chance for each in opponents), initial=0.0)
        marks = {each.number: mark for each, mark in zip(opponents, sums, strict=False) if each.chance}
        self._table.marks[:] = put(np.array([marks.get(each.number, np.inf) if each else np.inf for each in held]))
        return len(self.slots) > slots_before

    def draw(self, which: Array, learner_seats: Array, generators: Array) -> None:
        """Seat new games. Against an opponent the learner has one team: that of `learner_seats`, or for -1 any."""
        if self.slots:
            _draw(which, learner_seats, generators, self._config.self_play, max(self._teams) + 1, self._table)

    def move_opponents(self, moves: Array) -> None:
        for index, slot in enumerate(self.slots):
            _find_seats(self._seats, self._simulator.acting, self._table, index)
            slot.actor.act(self._seats, moves)

    def score(self, ended: Array, results: Results) -> None:
        if self.slots:
            _score(ended, results.place, self._table)

    def take_scores(self) -> Tally:
        """Under each opponent's name: the share of its seats that the learner finished ahead of, ties half."""
        scores = Tally()
        for slot, total in zip(self.slots, self._simulator.device.get(self._table.scores.sum(0)), strict=True):
            if slot.opponent:
                scores.add_sum(slot.opponent.name, *total)
        self._table.scores[:] = 0
        return scores

    def opponents_in_play(self) -> set[int]:
        return set(self.opponent.tolist()) - {NOBODY}

    def _add_slot(self, opponent: Opponent) -> _Slot:
        simulator, networks = self._simulator, list[Network]()
        if opponent.weights is None:
            actor = self._actors[opponent.name]
        else:
            networks = [copy.deepcopy(network).requires_grad_(False) for network in self._networks]
            actor = NetworkActor(
                simulator, self._observer, networks, self._teams, blunders=self._config.blunders, memory=self._memory
            )
        self.slots.append(_Slot(actor, networks, opponent))
        self._table = self._blank_table()
        return self.slots[-1]

    def _blank_table(self) -> _Table:
        device, slots = self._simulator.device, len(self.slots)
        numbers, marks = device.zeros(slots, np.int64), device.zeros(slots)
        scores = device.zeros((len(self.opponent), slots, 2))
        return _Table(device.put(np.array(self._teams)), self.opponent, self.learning, numbers, marks, scores)


@kernel
def _draw(g: int, which: Array, seats: Array, generators: Array, self_play: float, team_count: int, t: _Table) -> None:
    if not which[g]:
        return
    is_alone = rng.uniform(generators, g) < self_play
    t.opponent[g] = NOBODY if is_alone else _drawn(t, rng.uniform(generators, g))
    team = rng.below(generators, g, team_count) if seats[g] < 0 else t.teams[seats[g]]
    for seat in range(len(t.teams)):
        t.learning[g, seat] = is_alone or t.teams[seat] == team


@rule
def _drawn(t: _Table, draw: float) -> int:
    number, highest = NOBODY, -1.0
    for slot in range(len(t.marks)):
        if highest < t.marks[slot] <= draw:
            number, highest = t.numbers[slot], t.marks[slot]
    return number


@kernel
def _find_seats(g: int, seats: Array, acting: Array, t: _Table, slot: int) -> None:
    for seat in range(seats.shape[1]):
        seats[g, seat] = acting[g, seat] and not t.learning[g, seat] and t.opponent[g] == t.numbers[slot]


@kernel
def _score(g: int, ended: Array, place: Array, t: _Table) -> None:
    if not ended[g] or t.opponent[g] == NOBODY:
        return
    ours = points = seats = 0
    for seat in range(place.shape[1]):
        ours = place[g, seat] if t.learning[g, seat] else ours
    for seat in range(place.shape[1]):
        if not t.learning[g, seat]:
            points, seats = points + (place[g, seat] > ours) + (place[g, seat] >= ours), seats + 1
    for slot in range(len(t.numbers)):
        if t.numbers[slot] == t.opponent[g]:
            count(t.scores[g, slot], points / (2 * seats))
