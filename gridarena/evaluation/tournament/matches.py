"""Playing games among players, with seats rotated. Every game that starts is played to its end."""

import contextlib
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.actor import Actor
from gridarena.envs.sim.simulator import Simulator
from gridarena.envs.source import Source
from gridarena.evaluation.players.player import NO_MOVE, Player

MOST_OBSERVED_BYTES = 2**26


Watcher = Callable[[int], bool]
"""It is told on every turn how many games have just ended, and returns whether to stop."""


def unwatched(ended: int) -> bool:
    return False


class StoppedError(Exception):
    """The caller no longer wants the games."""


class Schedule(NamedTuple):
    numbers: Array  # (games,): each game's place in the whole tournament
    seeds: Array  # (games,)
    lineups: Array  # (games, seats): the index of each seat's player
    is_recorded: Array  # (games,): whether to keep its moves

    def part(self, games: Array | slice) -> Self:
        return type(self)(*(column[games] for column in self))


class Records(NamedTuple):
    """Games that have been played. The arrays are (games, seats) up to `fates`, and then (games,)."""

    lineups: Array
    place: Array
    won: Array
    score: Array
    returns: Array
    costs: Array
    fates: Array
    numbers: Array
    seeds: Array
    turns: Array
    truncated: Array
    finished: Array
    moves: Array  # of objects: (turns, seats) for a recorded game, otherwise None

    def part(self, games: Array | slice) -> Self:
        return type(self)(*(column[games] for column in self))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        joined = cls._make(map(np.concatenate, zip(*parts, strict=True)))
        return joined.part(np.argsort(joined.numbers))


def schedule(
    source: Source, players: int | Sequence[Sequence[int]], games: int, seed: int | Sequence[int], record: bool = False
) -> Schedule:
    """Each player takes whole teams.

    With more teams than players, the players share them out in turn. With more players than teams, each
    combination of them plays `games` games, on the same seeds. In the place of their number it takes those groups.
    """
    teams = source.team_count
    groups = list(itertools.combinations(range(players), min(players, teams))) if isinstance(players, int) else players
    generator = np.random.default_rng(seed)
    seeds = generator.integers(2**64, size=games, dtype=np.uint64)
    game = np.arange(games)[:, None]
    blocks = game // teams  # in a block of games, one order of players goes round the seats once
    orders = generator.permuted(np.tile(np.arange(teams), (games // teams + 1, 1)), axis=1)
    rotations = (orders[blocks, (np.arange(teams) + game) % teams] + blocks) % len(groups[0])
    lineups = np.concatenate([np.array(group)[rotations] for group in groups])
    total = len(lineups)
    return Schedule(np.arange(total), np.tile(seeds, len(groups)), lineups[:, source.teams], np.full(total, record))


def choose_moves(simulator: Simulator, lineups: Array, actors: Mapping[int, Actor]) -> Array:
    moves = simulator.blank_moves()
    for index, actor in actors.items():
        actor.act(simulator.acting & (lineups == index), moves)
    return moves


def play(source: Source, players: Sequence[Player], plan: Schedule, watch: Watcher = unwatched) -> Records:
    if source.is_vector and plan.is_recorded.any() and not plan.is_recorded.all():
        kinds = plan.is_recorded, ~plan.is_recorded
        return Records.join([play(source, players, plan.part(kind), watch) for kind in kinds])
    if source.team_count > 1:
        return _play_together(source, dict(enumerate(players)), plan, watch)
    alone = [(index, plan.part(plan.lineups[:, 0] == index)) for index in np.unique(plan.lineups).tolist()]
    # Each may bring a shield of its own.
    return Records.join(
        [_play_together(players[i].equip(source), {i: players[i]}, theirs, watch) for i, theirs in alone]
    )


def _play_together(source: Source, players: Mapping[int, Player], plan: Schedule, watch: Watcher) -> Records:
    total, records = len(plan.seeds), _blank_records(plan)
    players = {index: players[index] for index in np.unique(plan.lineups).tolist()}
    frames = max(player.frames for player in players.values())
    observed = len(source.agents) * frames * math.prod(source.inputs.shape)
    started = min(total, source.games_at_once, max(1, MOST_OBSERVED_BYTES // observed))
    playing = np.arange(started)  # the game that each place of the simulator holds
    is_one_batch = source.is_vector and not plan.is_recorded.any()  # a replay needs a seed of its own
    with contextlib.closing((source.batched_simulator if is_one_batch else source.simulator)(started)) as simulator:
        actors = {index: player.join(source, simulator) for index, player in players.items()}
        tape = _Tape(simulator, source) if plan.is_recorded.any() else None
        free = playing.copy()
        while len(free) or not simulator.over.all():
            if len(free):
                simulator.labels[free] = plan.numbers[playing[free]]
                simulator.reset(free, plan.seeds[playing[free]])
            # A game that cannot be finished is played out with no one asked, only to free its place.
            moves = choose_moves(
                simulator, np.where(records.finished[playing, None], plan.lineups[playing], -1), actors
            )
            if simulator.parts is None:
                records.finished[playing[(moves == NO_MOVE).any(axis=1)]] = False
            if tape:
                tape.note(moves)
            outcome = simulator.step(np.maximum(moves, 0) if simulator.parts is None else moves)
            records.returns[playing] += outcome.rewards
            records.costs[playing] += outcome.costs
            ended = np.flatnonzero(outcome.ended)
            if watch(len(ended)):
                raise StoppedError
            if len(done := playing[ended]):
                records.place[done], records.won[done], records.score[done] = simulator.results(ended)
                records.fates[done], records.turns[done] = simulator.fates(ended), simulator.turns[ended]
                records.truncated[done] = outcome.truncated[ended].any(axis=1)
                if tape:
                    for place in ended[plan.is_recorded[done]]:
                        records.moves[playing[place]] = tape.cut(place)
            free = ended[: total - started]
            playing[free] = np.arange(started, started + len(free))
            started += len(free)
    return records


def _blank_records(plan: Schedule) -> Records:
    total, shape = len(plan.seeds), plan.lineups.shape
    return Records(
        plan.lineups,
        place=np.zeros(shape, np.int64),
        won=np.zeros(shape, np.bool_),
        score=np.zeros(shape),
        returns=np.zeros(shape),
        costs=np.zeros(shape),
        fates=np.zeros(shape, np.int8),
        numbers=plan.numbers,
        seeds=plan.seeds,
        turns=np.zeros(total, np.int64),
        truncated=np.zeros(total, np.bool_),
        finished=np.ones(total, np.bool_),
        moves=np.full(total, None),
    )


class _Tape:
    """The moves of the games that a simulator holds."""

    def __init__(self, simulator: Simulator, source: Source) -> None:
        self._simulator, moves = simulator, simulator.blank_moves()
        kind = np.min_scalar_type(-source.inputs.actions) if simulator.parts is None else moves.dtype
        self._moves = np.zeros((64, *moves.shape), kind)

    def note(self, moves: Array) -> None:
        if self._simulator.turns.max() >= len(self._moves):
            self._moves = np.concatenate([self._moves, np.zeros_like(self._moves)])
        self._moves[self._simulator.turns, np.arange(len(moves))] = moves

    def cut(self, game: int) -> Array:
        return self._moves[: self._simulator.turns[game], game].copy()
