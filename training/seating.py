"""Who plays which seat in a runner's games. An opponent keeps its seats for a whole game."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gridarena.envs.batch import Batch, Observer, Results
from gridarena.envs.jit import Array
from gridarena.evaluation.players import Mover, Scripted, Trained
from gridarena.models.network import Weights
from gridarena.models.policy import Policy
from gridarena.training.plan import Plan
from gridarena.training.tally import Tally

NOBODY = -1


class Entrant(NamedTuple):
    """An opponent, as the league hands it to the runners."""

    number: int
    name: str
    weights: list[Weights] | None  # None for a scripted player
    chance: float  # of being drawn, among the opponents


class Seating:
    def __init__(self, plan: Plan, batch: Batch, observer: Observer, generator: np.random.Generator) -> None:
        self._plan, self._batch, self._observer, self._generator = plan, batch, observer, generator
        self._teams = np.asarray(plan.source.teams)
        self._entrants: dict[int, Entrant] = {}
        self._movers: dict[int, Mover] = {}
        self.opponent = np.full(len(batch.over), NOBODY)
        self.learning = np.ones(batch.acting.shape, np.bool_)

    def admit(self, entrants: Sequence[Entrant]) -> None:
        self._entrants = {entrant.number: entrant for entrant in entrants}
        self._movers = {
            entrant.number: self._movers.get(entrant.number) or self._mover(entrant) for entrant in entrants
        }

    def _mover(self, entrant: Entrant) -> Mover:
        source = self._plan.source
        if entrant.weights is None:
            return Scripted(entrant.name).join(source, self._batch)
        policy = Policy(self._plan.description, entrant.weights, self._plan.config.algo.precision)
        player = Trained(entrant.name, policy, sample=True, blunders=self._plan.config.opponents.blunders)
        return player.through(self._observer, source, self._batch)

    def draw(self, games: Array, learner_seats: Array | None = None) -> None:
        """Seat new games. Against an opponent the learner has one team: that of `learner_seats`, or any."""
        if not self._entrants or self._plan.source.team_count == 1:
            return
        generator, count = self._generator, len(games)
        chances = [entrant.chance for entrant in self._entrants.values()]
        opponents = generator.choice(list(self._entrants), count, p=chances)
        alone = generator.random(count) < self._plan.config.opponents.self_play
        teams = generator.integers(self._plan.source.team_count, size=count)
        teams = teams if learner_seats is None else self._teams[learner_seats]
        self.opponent[games] = np.where(alone, NOBODY, opponents)
        self.learning[games] = alone[:, None] | (self._teams == teams[:, None])

    def move_opponents(self, moves: Array) -> None:
        theirs = self._batch.acting & ~self.learning
        for number, mover in self._movers.items():
            games, seats = np.nonzero(theirs & (self.opponent == number)[:, None])
            if len(games):
                moves[games, seats] = mover(games, seats)

    def score(self, games: Array, results: Results, scores: Tally) -> None:
        """Under each opponent's name: the share of its seats that the learner finished ahead of, ties half."""
        learning, opponents = self.learning[games], self.opponent[games]
        ours = results.place[np.arange(len(games)), learning.argmax(axis=1), None]
        points = ((np.sign(results.place - ours) + 1) / 2 * ~learning).sum(axis=1)
        for number in sorted(set(opponents.tolist()) - {NOBODY}):
            met = opponents == number
            scores.add(self._entrants[number].name, points[met] / (~learning[met]).sum(axis=1))
