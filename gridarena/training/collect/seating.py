"""Who plays which seat in a collector's games. An opponent or a teammate keeps its seats for a whole game."""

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
OPPONENTS, TEAMMATES = range(2)


@dataclasses.dataclass
class _Slot:
    """An actor, which the next frozen policy takes over once its own has left the league."""

    actor: Actor
    networks: Sequence[Network]
    is_teammate: bool
    opponent: Opponent | None


class _Table(NamedTuple):
    teams: Array  # (seats,)
    opponent: Array  # (games,): its number in the league; NOBODY in self-play
    teammate: Array  # (games,): the same, of the one that has the other seats of the learner's teams
    learning: Array  # (games, seats)
    allied: Array  # (games, seats): whether its team is the learner's
    numbers: Array  # (slots,): each one's opponent, or NOBODY
    marks: Array  # (2, slots), of opponents and teammates: a draw goes to the highest mark that it reaches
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
        rivals = self._config.players if max(source.teams) else []
        players = {name: Scripted(name) for name in self._config.scripted} | {
            name: task.player_on(name, networks[0].device) for name in [*rivals, *self._config.fixed_teammates]
        }
        self._actors = {name: player.join(source, simulator) for name, player in players.items()}
        self._simulator, self._observer, put = simulator, observer, simulator.device.put
        self.opponent, self.teammate = (put(np.full(len(simulator.over), NOBODY)) for _ in range(2))
        self.learning, self._allied = (put(np.ones(simulator.acting.shape, np.bool_)) for _ in range(2))
        self.slots: list[_Slot] = []
        self._seats = put(np.zeros(simulator.acting.shape, np.bool_))
        self._table = self._blank_table()

    def admit(self, opponents: Sequence[Opponent]) -> bool:
        """Before a rollout: these are the league's members now. Returns whether they have needed more slots."""
        slots_before = len(self.slots)
        # A curriculum may have a single team.
        new = {each.number: each for each in opponents if each.is_teammate or max(self._teams)}
        for slot in self.slots:
            slot.opponent = slot.opponent and new.pop(slot.opponent.number, None)
        for opponent in new.values():
            free = (slot for slot in self.slots if slot.opponent is None and slot.is_teammate == opponent.is_teammate)
            slot = next(free, None) or self._add_slot(opponent)
            slot.opponent = opponent
            for network, weights in zip(slot.networks, opponent.weights or (), strict=True):
                network.load_weights(weights)
        held, put = [slot.opponent for slot in self.slots], self._simulator.device.put
        self._table.numbers[:] = put(np.array([each.number if each else NOBODY for each in held], np.int64))
        # They go by the league's order, since a resumed run may have the same opponents in other slots.
        for kind in (OPPONENTS, TEAMMATES):
            drawn = [each for each in opponents if each.chance and each.is_teammate == (kind == TEAMMATES)]
            sums = itertools.accumulate((each.chance for each in drawn), initial=0.0)
            marks = {each.number: mark for each, mark in zip(drawn, sums, strict=False)}
            self._table.marks[kind] = put(
                np.array([marks.get(each.number, np.inf) if each else np.inf for each in held])
            )
        return len(self.slots) > slots_before

    def draw(self, which: Array, learner_seats: Array, generators: Array) -> None:
        """Seat new games. Against an opponent the learner has one team: that of `learner_seats`, or for -1 any."""
        if self.slots:
            _draw(which, learner_seats, generators, self._config.self_play, max(self._teams) + 1, self._table)
        if self._config.teammates:
            _draw_teammate(which, learner_seats, generators, self._config.teammate_share, self._table)

    def move_others(self, moves: Array) -> None:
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
            if slot.opponent and not slot.is_teammate:
                scores.add_sum(slot.opponent.name, *total)
        self._table.scores[:] = 0
        return scores

    def opponents_in_play(self) -> set[int]:
        return {*self.opponent.tolist(), *self.teammate.tolist()} - {NOBODY}

    def arrays(self) -> dict[str, Array]:
        """What a checkpoint needs of it."""
        with_teammates = {"teammate": self.teammate, "allied": self._allied} if self._config.teammates else {}
        return {"opponent": self.opponent, "learning": self.learning} | with_teammates

    def _add_slot(self, opponent: Opponent) -> _Slot:
        simulator, networks = self._simulator, list[Network]()
        if opponent.weights is None:
            actor = self._actors[opponent.name]
        else:
            networks = [copy.deepcopy(network).requires_grad_(False) for network in self._networks]
            blunders = 0 if opponent.is_teammate else self._config.blunders
            actor = NetworkActor(simulator, self._observer, networks, self._teams, True, blunders, self._memory)
        self.slots.append(_Slot(actor, networks, opponent.is_teammate, opponent))
        self._table = self._blank_table()
        return self.slots[-1]

    def _blank_table(self) -> _Table:
        device, slots = self._simulator.device, len(self.slots)
        numbers, marks = device.zeros(slots, np.int64), device.zeros((2, slots))
        scores = device.zeros((len(self.opponent), slots, 2))
        seats = self.opponent, self.teammate, self.learning, self._allied
        return _Table(device.put(np.array(self._teams)), *seats, numbers, marks, scores)


@kernel
def _draw(g: int, which: Array, seats: Array, generators: Array, self_play: float, team_count: int, t: _Table) -> None:
    if not which[g]:
        return
    is_alone = rng.uniform(generators, g) < self_play
    t.opponent[g] = NOBODY if is_alone else _drawn(t, OPPONENTS, rng.uniform(generators, g))
    team = rng.below(generators, g, team_count) if seats[g] < 0 else t.teams[seats[g]]
    for seat in range(len(t.teams)):
        t.learning[g, seat] = is_alone or t.teams[seat] == team


@kernel
def _draw_teammate(g: int, which: Array, seats: Array, generators: Array, share: float, t: _Table) -> None:
    """With one, the learner keeps one seat of each of its teams: that of `seats`, or any."""
    if not which[g]:
        return
    is_joined = rng.uniform(generators, g) < share
    t.teammate[g] = _drawn(t, TEAMMATES, rng.uniform(generators, g)) if is_joined else NOBODY
    for seat in range(len(t.teams)):
        t.allied[g, seat] = t.learning[g, seat]
    for team in range(len(t.teams) if is_joined else 0):
        kept, members = NOBODY, 0
        for seat in range(len(t.teams)):
            members += t.teams[seat] == team
            if t.teams[seat] == team and rng.below(generators, g, members) == 0:
                kept = seat
        kept = seats[g] if seats[g] >= 0 and t.teams[seats[g]] == team else kept
        for seat in range(len(t.teams)):
            t.learning[g, seat] &= t.teams[seat] != team or seat == kept


@rule
def _is_teammates(t: _Table, g: int, seat: int) -> bool:
    return bool(t.teammate[g] != NOBODY and t.allied[g, seat] and not t.learning[g, seat])


@rule
def _drawn(t: _Table, kind: int, draw: float) -> int:
    number, highest = NOBODY, -1.0
    for slot in range(len(t.numbers)):
        if highest < t.marks[kind, slot] <= draw:
            number, highest = t.numbers[slot], t.marks[kind, slot]
    return number


@kernel
def _find_seats(g: int, seats: Array, acting: Array, t: _Table, slot: int) -> None:
    for seat in range(seats.shape[1]):
        holder = t.teammate[g] if _is_teammates(t, g, seat) else t.opponent[g]
        seats[g, seat] = acting[g, seat] and not t.learning[g, seat] and holder == t.numbers[slot]


@kernel
def _score(g: int, ended: Array, place: Array, t: _Table) -> None:
    if not ended[g] or t.opponent[g] == NOBODY:
        return
    ours = points = seats = 0
    for seat in range(place.shape[1]):
        ours = place[g, seat] if t.learning[g, seat] else ours
    for seat in range(place.shape[1]):
        if not (t.learning[g, seat] or _is_teammates(t, g, seat)):
            points, seats = points + (place[g, seat] > ours) + (place[g, seat] >= ours), seats + 1
    for slot in range(len(t.numbers)):
        if t.numbers[slot] == t.opponent[g]:
            count(t.scores[g, slot], points / (2 * seats))
