"""The learner's opponents: fixed players and frozen past policies, drawn by how hard they are."""

import dataclasses
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from gridarena.evaluation.statistics.ratings import expected_score
from gridarena.models.network import Weights
from gridarena.tally import Tally
from gridarena.training.config import Opponents

MEMORY = 100  # about how many games an opponent's score looks back over
LEAST_PRIORITY = 0.02  # so that a beaten opponent is still met, and what was forgotten shows
ELO_STEP = 100  # MEMORY games move a rating by up to this much


class Opponent(NamedTuple):
    """A member, as the league hands it to the collectors."""

    number: int
    name: str
    weights: list[Weights] | None  # None for a fixed player
    chance: float  # of being drawn, among the opponents


@dataclasses.dataclass
class Member:
    number: int
    name: str
    weights: list[Weights] | None
    rating: float
    score: float = 0.5
    """The learner's recent score against it, from 0 to 1."""
    retired: bool = False
    """It is drawn no more, and stays only until its games have ended."""

    @property
    def priority(self) -> float:
        return 0.0 if self.retired else max(LEAST_PRIORITY, (1 - self.score) ** 2)


class League:
    def __init__(self, config: Opponents, state: Mapping[str, Any] | None = None) -> None:
        self._config = config
        fixed = dict.fromkeys([*config.scripted, *config.players])
        self.members = [Member(number, name, None, 0.0) for number, name in enumerate(fixed)]
        self._rating = 0.0
        self._next_number = len(self.members)
        self._next_freeze = 0
        if state:
            self.members, self._rating = [Member(**member) for member in state["members"]], state["rating"]
            self._next_number, self._next_freeze = state["next_number"], state["next_freeze"]

    def opponents(self) -> list[Opponent]:
        total = sum(member.priority for member in self.members)
        return [Opponent(each.number, each.name, each.weights, each.priority / total) for each in self.members]

    def recruit(self, weights: Callable[[], list[Weights]], agent_steps: int) -> None:
        """Freeze the learner if that is due. When the league is full, the easiest past policy makes room."""
        if not self._config.past_policies or agent_steps < self._next_freeze:
            return
        past = [member for member in self.members if member.weights is not None and not member.retired]
        if len(past) >= self._config.past_policies:
            max(past, key=lambda member: member.score).retired = True
        self.members.append(Member(self._next_number, f"step {agent_steps}", weights(), self._rating))
        self._next_number += 1
        self._next_freeze = agent_steps + self._config.freeze_every_steps

    def record(self, scores: Tally, in_play: Collection[int]) -> None:
        """Take in an iteration's results. A past policy keeps the learner's rating of then, unless it blunders."""
        means = scores.means()
        for member in self.members:
            if member.name in means:
                weight = min(1.0, scores.counts[member.name] / MEMORY)
                member.score += weight * (means[member.name] - member.score)
                expected = float(expected_score(self._rating - member.rating))
                gain = ELO_STEP * weight * (means[member.name] - expected)
                self._rating += gain
                if member.weights is None or self._config.blunders:
                    member.rating -= gain
        self.members = [member for member in self.members if not member.retired or member.number in in_play]

    def metrics(self) -> dict[str, float]:
        if not self.members:
            return {}
        metrics = {
            "league/rating": self._rating,
            "league/size": sum(not each.retired for each in self.members),
        }
        for member in self.members:
            if member.weights is None:
                metrics[f"league/{member.name}/score"] = member.score
                metrics[f"league/{member.name}/rating"] = member.rating
        if past := [member.score for member in self.members if member.weights is not None]:
            metrics["league/past_policies/score"] = sum(past) / len(past)
        return metrics

    def state(self) -> dict[str, Any]:
        return {
            "members": [dataclasses.asdict(member) for member in self.members],
            "rating": self._rating,
            "next_number": self._next_number,
            "next_freeze": self._next_freeze,
        }
