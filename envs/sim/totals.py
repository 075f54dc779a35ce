"""The figures of a rollout's games, added up where the games are played."""

from typing import NamedTuple

from gridarena.arrays import Array
from gridarena.envs.results import Results
from gridarena.envs.sim.kernels import kernel, rule
from gridarena.envs.sim.simulator import Outcome, Simulator
from gridarena.envs.source import Source
from gridarena.tally import Tally

NAMES = (
    *("game/return", "game/turns", "game/truncation_rate", "game/score", "game/win_rate"),
    *("game/cost", "game/violation_rate", "game/collision_rate"),
)
RETURN, TURNS, TRUNCATION, SCORE, WIN, COST, VIOLATION, COLLISION = range(len(NAMES))
MOST_SIDES = 4


class _Sums(NamedTuple):
    returns: Array  # (games, seats): of the games in progress
    costs: Array
    figures: Array  # (games, NAMES, 2): a sum and a count
    by_seat: Array  # (games, seats, 2): the same of the returns


class Totals:
    """Retries count in none of them."""

    def __init__(self, source: Source, simulator: Simulator) -> None:
        self._simulator, zeros, shape = simulator, simulator.device.zeros, simulator.acting.shape
        self._sums = _Sums(zeros(shape), zeros(shape), zeros((shape[0], len(NAMES), 2)), zeros((*shape, 2)))
        self._groups = source.groups or _sides(source)
        self.arrays = {"returns": self._sums.returns, "costs": self._sums.costs}
        """What lasts from one rollout to the next."""
        self._own: dict[str, Array] = {}  # the game's own figures, each (games, 2)
        has = {SCORE: source.has_score, WIN: source.has_winner}
        has |= dict.fromkeys((COST, VIOLATION, COLLISION), source.has_costs)
        self._reported = [index for index in range(len(NAMES)) if has.get(index, True)]

    def add(self, outcome: Outcome, results: Results, acted: Array, learning: Array, ordinary: Array) -> None:
        """After a step. `results` are those of the games that it ended."""
        simulator = self._simulator
        _add(acted, learning, ordinary, simulator.turns, outcome, results, self._sums)
        counted = outcome.ended & ordinary
        for name, values in simulator.figures_where(counted).items():
            if name not in self._own:
                self._own[name] = simulator.device.zeros((len(counted), 2))
            _add_own(counted, values, self._own[name])

    def clear(self, which: Array) -> None:
        """These games begin anew."""
        _clear(which, self._sums)

    def take(self, tally: Tally) -> None:
        device = self._simulator.device
        sums = device.get(self._sums.figures.sum(0))
        for index in self._reported:
            tally.add_sum(NAMES[index], *sums[index])
        for name, seats in self._groups.items():
            tally.add_sum(f"game/{name}/return", *device.get(self._sums.by_seat[:, list(seats)].sum((0, 1))))
        for name, own in self._own.items():
            tally.add_sum(name, *device.get(own.sum(0)))
        for array in (self._sums.figures, self._sums.by_seat, *self._own.values()):
            array[:] = 0


def _sides(source: Source) -> dict[str, list[int]]:
    """The seats of each team in a contest of a few. Their mean is 0 if the game is zero-sum."""
    count = source.team_count if 1 < source.team_count <= MOST_SIDES else 0
    return {f"team_{team}": [seat for seat, its in enumerate(source.teams) if its == team] for team in range(count)}


@rule
def count(total: Array, value: float) -> None:
    """Add one sample to a sum and a count."""
    total[0] += value
    total[1] += 1


@kernel
def _add(
    g: int,
    acted: Array,
    learning: Array,
    ordinary: Array,
    turns: Array,
    outcome: Outcome,
    results: Results,
    sums: _Sums,
) -> None:
    if not ordinary[g]:
        return
    figures, is_truncated = sums.figures[g], False
    for seat in range(acted.shape[1]):
        sums.returns[g, seat] += outcome.rewards[g, seat]
        sums.costs[g, seat] += outcome.costs[g, seat]
        is_truncated |= outcome.truncated[g, seat]
        if acted[g, seat]:
            count(figures[COLLISION], outcome.costs[g, seat] > 0)
        if outcome.ended[g] and learning[g, seat]:
            count(figures[RETURN], sums.returns[g, seat])
            count(sums.by_seat[g, seat], sums.returns[g, seat])
            count(figures[SCORE], results.score[g, seat])
            count(figures[WIN], results.won[g, seat])
            count(figures[COST], sums.costs[g, seat])
            count(figures[VIOLATION], sums.costs[g, seat] > 0)
    if outcome.ended[g]:
        count(figures[TURNS], turns[g])
        count(figures[TRUNCATION], is_truncated)


@kernel
def _add_own(g: int, counted: Array, values: Array, totals: Array) -> None:
    if counted[g]:
        count(totals[g], values[g])


@kernel
def _clear(g: int, which: Array, sums: _Sums) -> None:
    if which[g]:
        for seat in range(sums.returns.shape[1]):
            sums.returns[g, seat] = sums.costs[g, seat] = 0
