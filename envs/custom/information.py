"""Whether the players of a turn-based game see all of it."""

import contextlib

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.adapters.single import ONLY
from gridarena.envs.sim.simulator import Simulator
from gridarena.envs.source import Source

GAMES, TURNS = 4, 10


def has_perfect_information(source: Source) -> bool:
    """Nothing is dealt, and each move shows to the next mover, as far as the openings of a few random games tell."""
    with contextlib.closing(source.simulator(1)) as simulator:
        simulator.observer()
        return all(_is_open_to_all(simulator, game * (TURNS + 1)) for game in range(GAMES))


def _is_open_to_all(simulator: Simulator, seed: int) -> bool:
    """It plays one opening, and then each beginning of that again from another seed, with a new last move."""
    simulator.reset(ONLY, np.array([seed]))
    moves, seen = list[Array](), [_movers_view(simulator)]
    while len(moves) < TURNS and not simulator.over[0]:
        moves.append(_move_at_random(simulator))
        seen.append(_movers_view(simulator))
    for last, move in enumerate(moves):
        simulator.reset(ONLY, np.array([seed + 1 + last]))
        for turn in range(last + 1):
            if _movers_view(simulator) != seen[turn]:
                return False
            if turn < last:
                simulator.step(moves[turn])
        is_another_move = not np.array_equal(_move_at_random(simulator), move)
        if is_another_move and not simulator.over[0] and _movers_view(simulator) == seen[last + 1]:
            return False
    return True


def _move_at_random(simulator: Simulator) -> Array:
    moves = simulator.blank_moves()
    simulator.play_scripted("random", simulator.acting, moves)
    simulator.step(moves)
    return moves


def _movers_view(simulator: Simulator) -> bytes:
    acting = simulator.acting
    return acting.tobytes() + b"".join(part[acting].tobytes() for part in simulator.observer().observation)
