"""A failure pool that begins with moments from replay files."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gridarena.envs.adapters.single import ONLY, snapshot_of
from gridarena.envs.game import Game
from gridarena.envs.sim.array_simulator import ArraySimulator
from gridarena.envs.sim.simulator import Simulator
from gridarena.errors import InputError
from gridarena.evaluation.replays import Replay, load_replay
from gridarena.training.collect.failure_pool import FailurePool
from gridarena.training.task import Task

Moments = dict[int, list[int] | None]
"""For some turns, the seats to practise; None for all that have a move."""


def initial_pool(task: Task) -> dict[str, Any]:
    """A collector's state that holds only the pool; empty with no `replay.files`."""
    config = task.config.replay
    if not config.files:
        return {}
    if task.config.curriculum:
        raise InputError("replay.files: a curriculum begins with another game than theirs; use one or the other")
    with contextlib.closing(task.simulator(task.source, 1)) as simulator:
        simulator.observer(task.config.frame_stack)
        pool, snapshot = FailurePool(config, simulator), simulator.blank_snapshots(1)
        for path, turn in (each for name in config.files for each in _files(name)):
            replay, distance = load_replay(path), (config.min_distance + config.max_distance) // 2
            try:
                moments: Moments = _failures(replay, distance) if turn is None else {replay.turn(turn): None}
                for seat in _play_to(moments, replay, task, simulator):
                    simulator.save(snapshot, ONLY)
                    pool.add(snapshot, ONLY, np.array([seat]))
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
    for turn, outcome in enumerate(replay.play_back(replay.game.simulator(1))):
        if outcome is not None and outcome.failed.any():
            moments.setdefault(max(0, turn - distance), []).extend(np.flatnonzero(outcome.failed[0]).tolist())
    return dict(moments)


def _play_to(moments: Moments, replay: Replay, task: Task, simulator: Simulator) -> Iterator[int]:
    """Play the moves again in a simulator like the collector's. At each moment it yields the seats to practise."""
    game = task.source
    if not (isinstance(game, Game) and isinstance(replay.game, Game)):
        raise InputError("only gridarena games can be practised from a replay")
    if (game.name, game.layout()) != (replay.game.name, replay.game.layout()):
        raise InputError(f"it is of {replay.game.name} with {replay.game.layout()}, which is not this game")
    theirs, ours = ArraySimulator(replay.game, 1), ArraySimulator(game, 1)
    meanings, seats = ours.observer().moves[0], np.arange(len(game.agents))
    steps = zip(range(max(moments, default=-1) + 1), replay.play_back(theirs), replay.play_back(ours), strict=False)
    for turn, *_ in steps:
        if turn == 0:
            simulator.reset(ONLY, ours.seeds)
        if turn in moments:
            if snapshot_of(ours) != snapshot_of(theirs) or (simulator.acting != ours.acting).any():
                raise InputError(
                    "it goes another way under this run's rules or runner; give the env options that it has"
                )
            if simulator.may_replay_where(np.ones(1, np.bool_))[0]:
                yield from moments[turn] or seats[ours.acting[0]].tolist()
        if turn < replay.turns:  # a PettingZoo env takes its view's actions, and not the game's moves
            moves = replay.moves[turn]
            actions = (meanings == moves[:, None]).argmax(axis=1)
            simulator.step((moves if isinstance(simulator, ArraySimulator) else actions)[None])
