"""A failure pool that begins with moments from replay files."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gridarena.envs.array_batch import ArrayBatch
from gridarena.envs.batch import Rows
from gridarena.envs.errors import InputError
from gridarena.envs.game import Game
from gridarena.envs.single import ONLY, snapshot_of
from gridarena.evaluation.replays import Replay, load_replay
from gridarena.training.failure_pool import FailurePool
from gridarena.training.plan import Plan

Moments = dict[int, list[int] | None]
"""For some turns, the seats to practise; None for all that have a move."""


def first_pool(plan: Plan) -> dict[str, Any]:
    """A sampler's state that holds only the pool; empty with no `replay.files`."""
    config = plan.config.replay
    if not config.files:
        return {}
    if plan.config.curriculum:
        raise InputError("replay.files: a curriculum begins with another game than theirs; use one or the other")
    pool = FailurePool(config)
    for path, turn in (each for name in config.files for each in _files(name)):
        replay = load_replay(path)
        try:
            moments: Moments = (
                _failures(replay, (config.min_distance + config.max_distance) // 2)
                if turn is None
                else {replay.turn(turn): None}
            )
            for rows, seat in _snapshots(plan, replay, moments):
                pool.add(rows, np.array([seat]))
        except InputError as error:
            raise InputError(f"replay.files: {path}: {error}") from None
    if not len(pool):
        raise InputError("replay.files: they hold no failure to practise; name a turn before the end, as in path:12")
    return {"pool": pool.state()}


def _files(name: str) -> list[tuple[Path, int | None]]:
    if found := re.fullmatch(r"(.+):(-?\d+)", name):
        return [(Path(found[1]), int(found[2]))]
    path = Path(name).expanduser()
    return [(each, None) for each in (sorted(path.glob("*.json")) if path.is_dir() else [path])]


def _failures(replay: Replay, distance: int) -> Moments:
    moments: dict[int, list[int]] = {}
    for turn, outcome in enumerate(replay.play_back(ArrayBatch(replay.game, 1))):
        if outcome is not None and outcome.failed.any():
            moments.setdefault(max(0, turn - distance), []).extend(np.flatnonzero(outcome.failed[0]).tolist())
    return dict(moments)


def _snapshots(plan: Plan, replay: Replay, moments: Moments) -> Iterator[tuple[Rows, int]]:
    """The moves are played again in a batch like the runner's, so that the snapshots have its form and its stack."""
    game = plan.source
    if not isinstance(game, Game) or (game.name, game.layout()) != (replay.game.name, replay.game.layout()):
        raise InputError(f"it is of {replay.game.name} with {replay.game.layout()}, which is not this game")
    theirs, ours = ArrayBatch(replay.game, 1), ArrayBatch(game, 1)
    meanings, seats = ours.observer().frame.moves[0], np.arange(len(game.agents))
    with contextlib.closing(plan.make_batch(1)) as batch:
        batch.observer(plan.config.frame_stack)
        steps = zip(range(max(moments, default=-1) + 1), replay.play_back(theirs), replay.play_back(ours), strict=False)
        for turn, *_ in steps:
            if turn == 0:
                batch.reset(ONLY, ours.seeds)
            if turn in moments:
                if snapshot_of(ours) != snapshot_of(theirs) or (batch.acting != ours.acting).any():
                    raise InputError(
                        "it goes another way under this run's rules or runner; give the env options that it has"
                    )
                for seat in moments[turn] or seats[ours.acting[0]].tolist():
                    if batch.may_replay(ONLY)[0]:
                        yield batch.snapshot(ONLY), seat
            if turn < replay.turns:  # a PettingZoo env takes its view's actions, and not the game's moves
                moves = replay.moves[turn]
                actions = (meanings == moves[:, None]).argmax(axis=1)
                batch.step((moves if isinstance(batch, ArrayBatch) else actions)[None])
