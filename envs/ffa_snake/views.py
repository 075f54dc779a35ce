"""What free-for-all Snake adds to the shared views: the scores, and the turns left."""

from gridarena.envs.ffa_snake.rules import MOVE_COUNT
from gridarena.envs.jit import Array, lean_kernel
from gridarena.envs.snakes.board import Snakes
from gridarena.envs.snakes.sight import MARK, fill
from gridarena.envs.snakes.views import LEAST_BADGE, PLANE_COUNT, SHARED_FEATURES, TEAMMATES, Sight, SnakesView
from gridarena.envs.view import Frame


class PlanesView(SnakesView):
    """A snake's badge is LEAST_BADGE plus its score. With no teammates, their plane is filled with the turns left."""

    def __init__(self, sight: Sight, max_turns: int) -> None:
        super().__init__(sight, MOVE_COUNT, own_features=4)
        self._max_turns = max_turns

    def annotate(self, state: Snakes, which: Array, features: Array, badges: Array) -> None:
        _annotate(state.alive, state.score, state.turn, self._max_turns, which, features, badges)

    def observe(self, state: Snakes, which: Array, frame: Frame) -> None:
        super().observe(state, which, frame)
        _show_turns_left(state.turn, self._max_turns, which, frame.planes.reshape(*which.shape, -1))


@lean_kernel
def _show_turns_left(turn: Array, max_turns: int, which: Array, images: Array) -> None:
    area = images.shape[2] // PLANE_COUNT
    for g in range(which.shape[0]):
        for seat in range(which.shape[1]):
            if which[g, seat]:
                fill(images[g, seat], TEAMMATES * area, (TEAMMATES + 1) * area, min(MARK, max_turns - turn[g]))


@lean_kernel
def _annotate(
    alive: Array, score: Array, turn: Array, max_turns: int, which: Array, features: Array, badges: Array
) -> None:
    """The features: the turns left, the score, the lead over the best living rival, and the rivals alive."""
    games, seats = alive.shape
    for g in range(games):
        for seat in range(seats):
            badges[g, seat] = min(MARK, LEAST_BADGE + score[g, seat])
            if not which[g, seat]:
                continue
            rivals = best = 0
            for other in range(seats):
                is_rival = alive[g, other] & (other != seat)
                rivals, best = rivals + is_rival, max(best, score[g, other] * is_rival)
            lead = score[g, seat] - best
            features[g, seat, SHARED_FEATURES] = 1 - turn[g] / max_turns
            features[g, seat, SHARED_FEATURES + 1] = score[g, seat] / (score[g, seat] + 10)
            features[g, seat, SHARED_FEATURES + 2] = lead / (abs(lead) + 3)
            features[g, seat, SHARED_FEATURES + 3] = rivals / (seats - 1)
