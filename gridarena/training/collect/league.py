"""Whom the learner plays against and with: fixed players, and frozen past policies."""

import dataclasses
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from gridarena.models.network import Weights
from gridarena.tally import Tally
from gridarena.training.config import PAST_TEAMMATES, Opponents

MEMORY = 100  # about how many games an opponent's score looks back over
LEAST_PRIORITY = 0.02  # so that a beaten opponent is still met, and what was forgotten shows


class Opponent(NamedTuple):
    """A member, as the league hands it to the collectors."""

    number: int
    name: str
    weights: list[Weights] | None  # None for a fixed player
    chance: float  # of being drawn, among the opponents or among the teammates
    is_teammate: bool = False


@dataclasses.dataclass
class Member:
    number: int
    name: str
    weights: list[Weights] | None
    is_teammate: bool = False
    score: float = 0.5
    """The learner's recent score against it, from 0 to 1. A teammate's stays, so that all are drawn alike."""
    retired: bool = False
    """It is drawn no more, and stays only until its games have ended."""

    @property
    def priority(self) -> float:
        return 0.0 if self.retired else max(LEAST_PRIORITY, (1 - self.score) ** 2)


class League:
    def __init__(self, config: Opponents, state: Mapping[str, Any] | None = None) -> None:
        self._config = config
        fixed = [(name, False) for name in [*config.scripted, *config.players]]
        fixed += [(name, True) for name in config.fixed_teammates]
        self.members = [Member(number, name, None, helps) for number, (name, helps) in enumerate(dict.fromkeys(fixed))]
        self._next_number = len(self.members)
        self._next_freeze = 0
        if state:
            self.members = [Member(**member) for member in state["members"]]
            self._next_number, self._next_freeze = state["next_number"], state["next_freeze"]

    def opponents(self) -> list[Opponent]:
        """And teammates."""
        totals = {kind: sum(each.priority for each in self._drawn(kind)) for kind in (False, True)}
        return [
            Opponent(each.number, each.name, each.weights, each.priority / totals[each.is_teammate], each.is_teammate)
            for each in self.members
        ]

    def recruit(self, weights: Callable[[], list[Weights]], agent_steps: int) -> None:
        """Freeze the learner if that is due. The easiest past opponent makes room, and the oldest past teammate."""
        config = self._config
        if agent_steps < self._next_freeze:
            return
        for is_teammate, room in ((False, config.past_policies), (True, PAST_TEAMMATES * config.has_past_teammates)):
            if not room:
                continue
            past = [member for member in self._drawn(is_teammate) if member.weights is not None]
            if len(past) >= room:
                max(past, key=lambda member: member.score).retired = True
            self.members.append(Member(self._next_number, f"step {agent_steps}", weights(), is_teammate))
            self._next_number += 1
        self._next_freeze = agent_steps + config.freeze_every_steps

    def record(self, scores: Tally, in_play: Collection[int]) -> None:
        """Take in an iteration's results."""
        means = scores.means()
        for member in self.members:
            if member.name in means and not member.is_teammate:
                member.score += min(1.0, scores.counts[member.name] / MEMORY) * (means[member.name] - member.score)
        self.members = [member for member in self.members if not member.retired or member.number in in_play]

    def metrics(self) -> dict[str, float]:
        opponents = [member for member in self.members if not member.is_teammate]
        if not opponents:
            return {}
        metrics = {f"league/{member.name}/score": member.score for member in opponents if member.weights is None}
        if past := [member.score for member in opponents if member.weights is not None]:
            metrics["league/past_policies/score"] = sum(past) / len(past)
        return metrics | {"league/size": len(self._drawn(is_teammate=False))}

    def state(self) -> dict[str, Any]:
        members = [dataclasses.asdict(member) for member in self.members]
        return {"members": members, "next_number": self._next_number, "next_freeze": self._next_freeze}

    def _drawn(self, is_teammate: bool) -> list[Member]:
        return [member for member in self.members if member.is_teammate == is_teammate and not member.retired]
