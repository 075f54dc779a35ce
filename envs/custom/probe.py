"""Playing a user's env at random, which checks it against its spaces and shows how it pays."""

import contextlib
import hashlib
import time
from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.adapters.single import ONLY
from gridarena.envs.source import Source

LEAST_TURNS, MOST_TURNS = 100, 5000
REPEATED_TURNS = 30
VECTOR_GAMES, TIMED_GAMES, TIMED_TURNS = 128, 32, 5
STRETCH = 100  # so many turns stand for a game, in an env that seems never to end
LONG_LOOK_TURNS, LONG_LOOK_SECONDS, LONG_LOOK_GAMES_AT_ONCE = 50_000, 60, 8


class Seen(NamedTuple):
    lengths: list[int]  # of the games that ended
    rewards: Array  # (turns, seats)
    is_repeatable: bool  # a seed gives the same game again, in a copy that has played others
    turn_seconds: float  # the median

    @property
    def games(self) -> int:
        return len(self.lengths)

    def by_game(self) -> list[Array]:
        """The rewards of each game that ended, or if none did of each stretch."""
        if not self.lengths:
            return np.split(self.rewards, range(STRETCH, len(self.rewards), STRETCH))
        return np.split(self.rewards, np.cumsum(self.lengths))[:-1]


def probe(source: Source, least_turns: int = LEAST_TURNS, seed: int = 0) -> Seen:
    """It plays on until a game has ended, or for MOST_TURNS."""
    lengths, rewards, seconds = list[int](), list[Array](), list[float]()
    with contextlib.closing(source.simulator(1)) as simulator:
        observation, moves = simulator.observer().observation, simulator.blank_moves()

        simulator.may_share_draws = True  # it is alone, and so finds out whether it draws

        def play(game: int, turns: int) -> tuple[list[Array], bytes]:
            simulator.reset(ONLY, np.array([seed + game]))
            given, digest = list[Array](), hashlib.sha256()
            while not simulator.over[0] and len(given) < turns:
                simulator.play_scripted("random", simulator.acting, moves)
                seen = [part[simulator.acting] for part in observation]
                started = time.perf_counter()
                given.append(simulator.step(moves).rewards[0])
                seconds.append(time.perf_counter() - started)
                if len(given) <= REPEATED_TURNS:
                    simulator.observe_waiting()
                    digest.update(b"".join(part.tobytes() for part in (*seen, given[-1])))
            return given, digest.digest()

        digests: list[bytes] = []
        while len(rewards) < least_turns:
            given, digest = play(len(digests), MOST_TURNS)
            rewards += given
            digests.append(digest)
            if simulator.over[0]:
                lengths.append(len(given))
        # It is compared after another game, in a copy that was made from another seed.
        last = len(digests) - 1
        simulator.close()
        play(last + 1, 1)
        is_repeatable = play(last, REPEATED_TURNS)[1] == digests[last]
    return Seen(lengths, np.array(rewards), is_repeatable, float(np.median(seconds)))


def turn_seconds_in_a_batch(source: Source, alone: float) -> float:
    """For each of VECTOR_GAMES, in a vector env whose turn takes `alone` with one game.

    Often most of the time is for the call. Where it is for the games, so many are slow to make, so fewer are timed.
    """
    seconds, games = list[float](), np.arange(TIMED_GAMES)
    with contextlib.closing(source.batched_simulator(TIMED_GAMES)) as simulator:
        simulator.reset(games, games)
        moves = simulator.blank_moves()
        for _ in range(TIMED_TURNS):
            simulator.play_scripted("random", simulator.acting, moves)
            started = time.perf_counter()
            simulator.step(moves)
            seconds.append(time.perf_counter() - started)
    timed = float(np.median(seconds))
    each_further = max(0.0, timed - alone) / (TIMED_GAMES - 1)
    return (timed + each_further * (VECTOR_GAMES - TIMED_GAMES)) / VECTOR_GAMES


def further_games(source: Source, seen: Seen) -> Generator[Array, None, None]:
    """The rewards of more random games, as in `Seen.by_game`, until the turns or the seconds of a long look are up."""
    size, deadline = LONG_LOOK_GAMES_AT_ONCE, time.monotonic() + LONG_LOOK_SECONDS
    next_seed, playing = len(seen.rewards), [list[Array]() for _ in range(size)]
    with contextlib.closing(source.simulator(size)) as simulator:
        simulator.may_share_draws = True
        moves = simulator.blank_moves()
        for _ in range(LONG_LOOK_TURNS // size):
            if time.monotonic() > deadline:
                return
            if len(free := np.flatnonzero(simulator.over)):
                simulator.reset(free, next_seed + np.arange(len(free)))
                next_seed += len(free)
            simulator.play_scripted("random", simulator.acting, moves)
            for game, rewards in enumerate(simulator.step(moves).rewards):
                playing[game].append(rewards)
                if simulator.over[game] or (not seen.games and len(playing[game]) == STRETCH):
                    yield np.array(playing[game])
                    playing[game] = []
