"""Failure replay: some of a collector's games are *retries*, which start shortly before the learner's own failures."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.replay.pool import FailurePool, Tickets, choose_snapshot
from gridarena.envs.sim.kernels import kernel, rule
from gridarena.envs.sim.simulator import Outcome, Simulator
from gridarena.envs.sim.snapshots import NOWHERE
from gridarena.envs.sim.totals import count
from gridarena.tally import Tally
from gridarena.training.config import FailureReplaySettings


class _Settings(NamedTuple):
    reserved: int  # the first games are for retries; the others are ordinary, and supply the failures
    ordinary: int
    depth: int  # how many recent snapshots each ordinary game has
    snapshot_every: int
    min_distance: int
    max_distance: int
    max_steps: int


class _Games(NamedTuple):
    """Each array is (games,), but for the first and the last."""

    clock: Array  # (1,): turns of the simulator
    began: Array  # the clock when the game began
    lost: Array  # a retry's seat has failed again
    stopped: Array  # this turn's step has served a retry's purpose, and its game goes on
    finished: Array  # it is `stopped`, or its game has ended
    figures: Array  # (games, 2, 2): survivals and retried steps, each as a sum and a count


class FailureReplay:
    def __init__(self, config: FailureReplaySettings, simulator: Simulator, generators: Array) -> None:
        self._simulator, self._generators = simulator, generators
        (size, seats), device = simulator.acting.shape, simulator.device
        reserved, depth = reserved_games(config, size), config.max_distance // config.snapshot_every + 1
        distances = config.snapshot_every, config.min_distance, config.max_distance, config.max_steps
        self._settings = _Settings(reserved, size - reserved, depth, *distances)
        self.pool = FailurePool(config, simulator.blank_snapshots(config.pool_size))
        self.tickets = device.put_fields(Tickets(*np.full((3, size), NOWHERE)))
        clocks, flags = (np.zeros(1, np.int64), np.zeros(size, np.int64)), np.zeros((3, size), np.bool_)
        self._games = device.put_fields(_Games._make([*clocks, *flags, np.zeros((size, 2, 2))]))
        # A ring of the ordinary games' recent snapshots, all taken at the same ticks of the clock.
        self._recent = simulator.blank_snapshots(depth * (size - reserved))
        self._is_fit = device.zeros(depth * (size - reserved), np.bool_)
        self._places, self._failures = device.zeros(size, np.int64), device.zeros((size, seats), np.int64)
        self._seats, self._is_reserved = (
            device.put(np.tile(np.arange(seats), size)),
            device.put(np.arange(size) < reserved),
        )

    def start(self, which: Array, seeds: Array) -> None:
        """Restart those of these ended games that are to be retries. The others are left with no ticket."""
        self.pool.draw(which & self._is_reserved, self._generators, self.tickets)
        _start(which, self.tickets, self._games, self._places)
        self._simulator.load(self.pool.snapshots, self._places, seeds)

    def take_snapshots(self) -> None:
        simulator, places = self._simulator, self._places
        _choose_places(places, simulator.over, self._games.clock, self._settings)
        _note_fitness(places, simulator.may_replay_where(places != NOWHERE), self._is_fit)
        simulator.save(self._recent, places)

    def after_step(self, outcome: Outcome, acted: Array, learning: Array) -> Array:
        """Note the failures of the `learning` seats. Returns the retries that have served their purpose."""
        games, settings = self._games, self._settings
        games.clock[:] += 1
        _follow_retries(acted, self._simulator.over, outcome, self.tickets, games, settings)
        self.pool.report(games.finished[: settings.reserved], self.tickets, games.lost)
        _find_failures(learning, outcome.failed, self._generators, games, settings, self._is_fit, self._failures)
        self.pool.add(self._recent, self._failures.reshape(-1), self._seats)
        return games.stopped

    def take_figures(self, tally: Tally) -> None:
        survivals, steps = self._simulator.device.get(self._games.figures.sum(0))
        tally.add_sum("replay/survival_rate", *survivals)
        tally.add_sum("replay/step_share", *steps)
        self._games.figures[:] = 0

    def state(self) -> dict[str, Any]:
        """Of the games in progress, and so without the pool."""
        return {**self._simulator.device.read(self._arrays()), "recent": self._recent.read()}

    def load(self, state: Mapping[str, Any]) -> None:
        self._simulator.device.write(self._arrays(), state)
        self._recent.write(state["recent"])

    def _arrays(self) -> dict[str, Array]:
        clock, began, lost, *_ = self._games
        return {**self.tickets._asdict(), "clock": clock, "began": began, "lost": lost, "is_fit": self._is_fit}


def without_games(collector: Mapping[str, Any]) -> dict[str, Any]:
    """The part of a collector's state that is worth having without its games in progress."""
    kept = {part: collector[part] for part in ("pool", "hooks") if part in collector}
    return kept | {"others": [without_games(other) for other in collector.get("others", ())]}


def reserved_games(config: FailureReplaySettings, games: int) -> int:
    """One always stays ordinary."""
    return min(games - 1, max(1, round(config.fraction * games))) if config.fraction else 0


@rule
def _place(tick: int, g: int, settings: _Settings) -> int:
    return tick % settings.depth * settings.ordinary + g - settings.reserved


@kernel
def _start(g: int, which: Array, tickets: Tickets, games: _Games, places: Array) -> None:
    places[g] = tickets.place[g] if which[g] else NOWHERE
    if which[g]:
        games.began[g], games.lost[g] = games.clock[0], False


@kernel
def _choose_places(g: int, places: Array, over: Array, clock: Array, settings: _Settings) -> None:
    is_due = g >= settings.reserved and not over[g] and clock[0] % settings.snapshot_every == 0
    places[g] = _place(clock[0] // settings.snapshot_every, g, settings) if is_due else NOWHERE


@kernel
def _note_fitness(g: int, places: Array, may_replay: Array, is_fit: Array) -> None:
    if places[g] != NOWHERE:
        is_fit[places[g]] = may_replay[g]


@kernel
def _follow_retries(
    g: int, acted: Array, over: Array, outcome: Outcome, tickets: Tickets, games: _Games, settings: _Settings
) -> None:
    is_retry = tickets.place[g] != NOWHERE
    for seat in range(acted.shape[1]):
        if acted[g, seat]:
            count(games.figures[g, 1], is_retry)
    games.lost[g] |= is_retry and outcome.failed[g, tickets.seat[g]]
    is_spent = games.lost[g] or games.clock[0] - games.began[g] >= settings.max_steps
    games.stopped[g] = is_retry and is_spent and not over[g]
    games.finished[g] = games.stopped[g] or (is_retry and outcome.ended[g])
    if games.finished[g]:
        count(games.figures[g, 0], not games.lost[g])


@kernel
def _find_failures(
    g: int, learning: Array, failed: Array, generators: Array, games: _Games, s: _Settings, is_fit: Array, places: Array
) -> None:
    clock, every = games.clock[0], s.snapshot_every
    for seat in range(failed.shape[1]):
        places[g, seat] = NOWHERE
        if g >= s.reserved and learning[g, seat] and failed[g, seat]:
            turn = choose_snapshot(games.began[g], clock, every, s.min_distance, s.max_distance, generators, g)
            if turn != NOWHERE and is_fit[_place(turn // every, g, s)]:
                places[g, seat] = _place(turn // every, g, s)
