"""A failure pool that begins with moments from replay files."""

import contextlib
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gridarena.envs.adapters.single import ONLY, snapshot_of
from gridarena.envs.game import Game
from gridarena.envs.replay.pool import FailurePool
from gridarena.envs.sim.array_simulator import ArraySimulator
from gridarena.envs.sim.simulator import Simulator
from gridarena.envs.source import Source
from gridarena.errors import InputError, InputWarning
from gridarena.evaluation.replays import Replay, load_replay
from gridarena.training.config import FailureReplaySettings
from gridarena.training.task import Task

Moments = dict[int, list[int] | None]
"""For some turns, the seats to practise; None for all that have a move."""


def initial_pool(task: Task) -> dict[str, Any]:
    """A collector's state that holds only the pool; empty with no `replay.files`."""
    config = task.config.replay
    if not config.files:
        return {}
    if task.config.curriculum or task.config.env_mix:
        raise InputError("replay.files: a curriculum or env_mix plays other games than theirs; use one or the other")
    files, names, others = [each for name in config.files for each in _files(name)], dict[str, None](), list[Path]()
    with contextlib.closing(task.simulator(task.source, 1)) as simulator:
        simulator.observer(task.config.frame_stack)
        pool, snapshot = FailurePool(config, simulator.blank_snapshots(config.pool_size)), simulator.blank_snapshots(1)
        for path, turn in files:
            replay = load_replay(path)
            names |= dict.fromkeys(replay.players)
            if config.player and config.player not in replay.players:
                continue
            if len(files) > 1 and _kind(replay.game) != _kind(task.source):  # as a server's games may well differ
                others.append(path)
                continue
            try:
                moments: Moments = (
                    _failures(replay, config) if turn is None else {replay.turn(turn): _seats_of(replay, config.player)}
                )
                for seat in _play_to(moments, replay, task, simulator):
                    simulator.save(snapshot, ONLY)
                    pool.add(snapshot, ONLY, np.array([seat]))
            except InputError as error:
                raise InputError(f"replay.files: {path}: {error}") from None
    if config.player and config.player not in names:
        raise InputError(f"replay.from: {config.player!r} is in none of replay.files; they have {list(names)}")
    if others:
        misfits = (
            f"replay.files: {len(others)} of them, such as {others[0]}, are not of this game, {_kind(task.source)}"
        )
        if not len(pool):
            raise InputError(misfits)
        warnings.warn(f"{misfits}, and are left out", InputWarning, 1)
    if not len(pool):
        raise InputError("replay.files: they hold no failure to practise; name a turn before the end, as in path:12")
    return {"pool": pool.state()}


def _kind(source: Source) -> str:
    return f"{source.name} with {source.layout()}" if isinstance(source, Game) else source.name


def _files(name: str) -> list[tuple[Path, int | None]]:
    if found := re.fullmatch(r"(.+):(-?\d+)", name):
        return [(Path(found[1]), int(found[2]))]
    path = Path(name).expanduser()
    return [(each, None) for each in (sorted(path.glob("*.json")) if path.is_dir() else [path])]


def _seats_of(replay: Replay, player: str | None) -> list[int] | None:
    return [seat for seat, name in enumerate(replay.players) if name == player] if player else None


def _failures(replay: Replay, config: FailureReplaySettings) -> Moments:
    """A named player's losses are few and dear, so each is practised from every distance, and not only from one."""
    moments, own = dict[int, list[int]](), _seats_of(replay, config.player)
    nearest, farthest = config.min_distance, config.max_distance
    distances = range(nearest, farthest + 1, config.snapshot_every) if own else [(nearest + farthest) // 2]
    for turn, outcome in enumerate(replay.play_back(replay.game.simulator(1))):
        failed = [] if outcome is None else np.flatnonzero(outcome.failed[0]).tolist()
        if seats := [seat for seat in failed if own is None or seat in own]:
            for start in {max(0, turn - distance) for distance in distances}:
                moments.setdefault(start, []).extend(seats)
    return dict(moments)


def _play_to(moments: Moments, replay: Replay, task: Task, simulator: Simulator) -> Iterator[int]:
    """Play the moves again in a simulator like the collector's. At each moment it yields the seats to practise."""
    game = task.source
    if not (isinstance(game, Game) and isinstance(replay.game, Game)):
        raise InputError("only gridarena games can be practised from a replay")
    if _kind(game) != _kind(replay.game):
        raise InputError(f"it is of {_kind(replay.game)}, which is not this game")
    theirs, ours = ArraySimulator(replay.game, 1), ArraySimulator(game, 1)
    meanings, seats = ours.observer().moves[0], np.arange(len(game.agents))
    steps = zip(range(max(moments, default=-1) + 1), replay.play_back(theirs), replay.play_back(ours), strict=False)
    followed = replay.play_back(simulator)
    for turn, *_ in steps:
        if turn == 0 or isinstance(simulator, ArraySimulator) or replay.positions:
            next(followed)
        if turn in moments:
            if snapshot_of(ours) != snapshot_of(theirs) or (simulator.acting != ours.acting).any():
                raise InputError(
                    "it goes another way under this run's rules or runner; give the env options that it has"
                )
            if simulator.may_replay_where(np.ones(1, np.bool_))[0]:
                yield from moments[turn] or seats[ours.acting[0]].tolist()
        if turn < replay.turns and not isinstance(simulator, ArraySimulator):  # it takes its view's actions
            is_that_move = meanings == replay.moves[turn][:, None]
            if turn == 0 and not is_that_move.any(axis=1).all():  # later, a move that has no action goes forward
                raise InputError("it opens with a move that this view has no action for; set env.three_actions=false")
            simulator.step(is_that_move.argmax(axis=1)[None])
