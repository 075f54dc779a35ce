"""Playing games among players, with seats rotated. Every game that starts is played to its end."""

import contextlib
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gridarena.envs.batch import Batch, Source
from gridarena.envs.jit import Array
from gridarena.evaluation.players import Mover, Player

GAMES_AT_ONCE = 512


class Schedule(NamedTuple):
    seeds: Array  # (games,)
    lineups: Array  # (games, seats): the index of each seat's player


class Records(NamedTuple):
    """Finished games. Each array is (games, seats), except `turns` and `truncated`, which are (games,)."""

    lineups: Array
    place: Array
    won: Array
    score: Array
    returns: Array
    costs: Array
    turns: Array
    truncated: Array


def schedule(source: Source, players: int, games: int, seed: int | Sequence[int]) -> Schedule:
    """Each player takes whole teams.

    With more teams than players, the players share them out in turn. With more players than teams, each
    combination of them plays `games` games, on the same seeds.
    """
    teams = source.team_count
    generator = np.random.default_rng(seed)
    seeds = generator.integers(2**64, size=games, dtype=np.uint64)
    game = np.arange(games)[:, None]
    blocks = game // teams  # in a block of games, one order of players goes round the seats once
    orders = generator.permuted(np.tile(np.arange(teams), (games // teams + 1, 1)), axis=1)
    rotations = (orders[blocks, (np.arange(teams) + game) % teams] + blocks) % min(players, teams)
    groups = [np.array(group) for group in itertools.combinations(range(players), min(players, teams))]
    lineups = np.concatenate([group[rotations] for group in groups])
    return Schedule(np.tile(seeds, len(groups)), lineups[:, source.teams])


def choose_moves(batch: Batch, lineups: Array, movers: Sequence[Mover]) -> Array:
    moves = np.zeros(lineups.shape, np.int64)
    for index, mover in enumerate(movers):
        games, seats = np.nonzero(batch.acting & (lineups == index))
        if len(games):
            moves[games, seats] = mover(games, seats)
    return moves


def play(source: Source, players: Sequence[Player], plan: Schedule) -> Records:
    if source.team_count > 1:
        return _play_together(source, players, plan)
    each = []
    for index, player in enumerate(players):  # alone, each may bring a shield of its own
        theirs = plan.lineups[:, 0] == index
        alone = _play_together(player.equip(source), [player], Schedule(plan.seeds[theirs], plan.lineups[theirs] * 0))
        each.append(alone._replace(lineups=plan.lineups[theirs]))
    return Records(*map(np.concatenate, zip(*each, strict=True)))


def _play_together(source: Source, players: Sequence[Player], plan: Schedule) -> Records:
    total, shape = len(plan.seeds), plan.lineups.shape
    records = Records(
        plan.lineups,
        place=np.zeros(shape, np.int64),
        won=np.zeros(shape, np.bool_),
        score=np.zeros(shape),
        returns=np.zeros(shape),
        costs=np.zeros(shape),
        turns=np.zeros(total, np.int64),
        truncated=np.zeros(total, np.bool_),
    )
    playing = np.arange(min(total, GAMES_AT_ONCE))  # the game that each place of the batch holds
    started = len(playing)
    with contextlib.closing(source.batch(len(playing), max(player.frames for player in players))) as batch:
        movers = [player.join(source, batch) for player in players]
        batch.reset(playing.copy(), plan.seeds[playing])
        while not batch.over.all():
            running = ~batch.over
            outcome = batch.step(choose_moves(batch, plan.lineups[playing], movers))
            records.returns[playing] += outcome.rewards
            records.costs[playing] += outcome.costs
            if len(ended := np.flatnonzero(running & batch.over)):
                done = playing[ended]
                records.place[done], records.won[done], records.score[done] = batch.results(ended)
                records.turns[done], records.truncated[done] = (
                    batch.turns[ended],
                    outcome.truncated[ended].any(1),
                )
                if len(free := ended[: total - started]):
                    playing[free] = np.arange(started, started + len(free))
                    started += len(free)
                    batch.reset(free, plan.seeds[playing[free]])
    return records
