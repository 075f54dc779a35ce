"""What free-for-all Snake adds to the shared views: the scores, and the turns left."""

from gridarena.arrays import Array
from gridarena.envs.ffa_snake.rules import MOVE_COUNT
from gridarena.envs.sim.kernels import fill, kernel
from gridarena.envs.snakes.board import Snakes
from gridarena.envs.snakes.search import Movement
from gridarena.envs.snakes.sight import MARK
from gridarena.envs.snakes.views import PLANE_COUNT, SHARED_FEATURES, TEAMMATES, Sight, SnakesView
from gridarena.envs.view import Frame


class PlanesView(SnakesView):
    """With no teammates, their plane is filled with the turns left."""

    def __init__(self, sight: Sight, max_turns: int, territory: Movement | None) -> None:
        super().__init__(sight, range(MOVE_COUNT), own_features=4, territory=territory)
        self._max_turns = max_turns

    def annotate(self, state: Snakes, which: Array, frame: Frame) -> None:
        _annotate(which, state, self._max_turns, frame.planes.reshape(*which.shape, PLANE_COUNT, -1), frame.features)


@kernel
def _annotate(g: int, which: Array, s: Snakes, max_turns: int, planes: Array, features: Array) -> None:
    """The features: the turns left, the score, the lead over the best living rival, and the rivals alive."""
    seats = which.shape[1]
    for seat in range(seats):
        if not which[g, seat]:
            continue
        fill(planes[g, seat, TEAMMATES], 0, planes.shape[3], min(MARK, max_turns - s.turn[g]))
        rivals = best = 0
        for other in range(seats):
            is_rival = s.alive[g, other] & (other != seat)
            rivals, best = rivals + is_rival, max(best, s.score[g, other] * is_rival)
        lead = s.score[g, seat] - best
        features[g, seat, SHARED_FEATURES] = 1 - s.turn[g] / max_turns
        features[g, seat, SHARED_FEATURES + 1] = s.score[g, seat] / (s.score[g, seat] + 10)
        features[g, seat, SHARED_FEATURES + 2] = lead / (abs(lead) + 3)
        features[g, seat, SHARED_FEATURES + 3] = rivals / (seats - 1)
