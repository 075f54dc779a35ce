"""Following each learning seat's episode from turn to turn, and marking it in the trajectory.

A game that is cut off stands still for one turn, in which its seats' last observations are recorded. A seat that dies
before a late reward *waits*: at a rollout's end the critic values what it saw as it died, in place of the reward that
is still to come, and the next rollout's first turn teaches the critic that value. So every move is learnt from in the
rollout in which it was made. In a turn-based game, a seat waits in the same way between its moves.
"""

from typing import NamedTuple, Self

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.kernels import kernel
from gridarena.envs.sim.simulator import Outcome
from gridarena.training.collect.trajectory import COST, REWARD, Steps


class Episodes(NamedTuple):
    # (games, seats), for learning seats
    open: Array  # it has moved, and its episode has not ended
    waiting: Array  # it is open, and has no move to make
    closing: Array  # it has been cut off, and its last observation is yet to be recorded
    # (games,)
    restart: Array  # the game is over, and nothing more of it is to be recorded

    @classmethod
    def blank(cls, games: int, seats: int) -> Self:
        return cls._make(np.zeros(shape, np.bool_) for shape in [(games, seats)] * 3 + [(games,)])


@kernel
def open_turn(g: int, acting: Array, over: Array, learning: Array, e: Episodes, steps: Steps, turn: int) -> None:
    """Mark whose observations this turn holds."""
    is_last = turn == len(steps.observed) - 1
    for seat in range(acting.shape[1]):
        acts = learning[g, seat] and acting[g, seat] and not is_last
        is_cut = e.closing[g, seat] or (is_last and e.open[g, seat])
        steps.acted[turn, g, seat], steps.truncated[turn, g, seat] = acts, is_cut
        steps.waiting[turn, g, seat] = e.waiting[g, seat] and (is_cut or turn == 0)
        steps.observed[turn, g, seat] = acts or is_cut or steps.waiting[turn, g, seat]
        e.open[g, seat] = acts or (e.open[g, seat] and not e.closing[g, seat])
        e.waiting[g, seat] &= e.open[g, seat]
        e.closing[g, seat] = False
    e.restart[g] = over[g]


@kernel
def close_turn(
    g: int,
    acting: Array,
    over: Array,
    outcome: Outcome,
    stopped: Array,
    won: Array,
    has_late_rewards: bool,
    team_credit: float,
    e: Episodes,
    steps: Steps,
    turn: int,
) -> None:
    """Mark what the step gave. The games that are `stopped` are about to be truncated by the collector."""
    is_closing = False
    for seat in range(acting.shape[1]):
        has_died = not steps.acted[turn, g, seat] or outcome.failed[g, seat]
        credit = team_credit if outcome.ended[g] and won[g, seat] and has_died else 0.0
        steps.rewards[turn, g, seat, REWARD] = outcome.rewards[g, seat] + credit
        steps.rewards[turn, g, seat, COST] = outcome.costs[g, seat]

        has_move = acting[g, seat] or outcome.truncated[g, seat]
        has_future = has_move or (has_late_rewards and not over[g])
        steps.terminated[turn, g, seat] = e.open[g, seat] and not has_future
        e.open[g, seat] &= has_future
        e.waiting[g, seat] = e.open[g, seat] and not has_move
        e.closing[g, seat] = e.open[g, seat] and (outcome.truncated[g, seat] or stopped[g])
        is_closing |= e.closing[g, seat]
    e.restart[g] = (over[g] or stopped[g]) and not is_closing
