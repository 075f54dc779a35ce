"""The learner's strength in a contest: a rating on the Elo scale, against opponents whose own ratings stay as they are.

The *anchors* are the run's fixed opponents. They are rated once, by games that are the same in every run, so runs
with the same anchors share a scale. Where the policy has left them behind, the scale goes on in *milestones*: its own
past policies, each of which has clearly beaten all that came before.
"""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.custom.stored import FORMAT
from gridarena.evaluation.players.player import Player, Trained
from gridarena.evaluation.statistics.ratings import Rating, fitted_ratings, leads_of, performance
from gridarena.evaluation.tournament.matches import Records, Watcher, schedule
from gridarena.evaluation.tournament.threads import play_on_cores
from gridarena.training.seeds import Stream
from gridarena.training.task import Task

if TYPE_CHECKING:
    from gridarena.models.network import Weights
    from gridarena.models.policy import Policy

MILESTONES = 2  # the latest
CLEAR_LEAD = 3  # standard errors above an even score
# A higher score says little about the size of a lead. So the policy is put aside at these numbers of updates after an
# evaluation, and where the next one finds such a gap, those copies may fill it.
OUT_OF_REACH, COPIED_AFTER = 0.9, (4, 16, 64, 256)


class Past(NamedTuple):
    updates: int
    weights: "list[Weights]"
    sample: bool


class Showing(NamedTuple):
    rating: Rating
    against_anchors: list[Records]
    leads: Array
    """Over the strongest opponent."""

    @property
    def is_a_milestone(self) -> bool:
        return bool((self.leads - 0.5).sum() > CLEAR_LEAD * math.sqrt(len(self.leads)) / 2)

    @property
    def is_out_of_reach(self) -> bool:
        return self.is_a_milestone and bool(self.leads.mean() > OUT_OF_REACH)


def yardstick_of(task: Task) -> dict[str, Any]:
    """What two strengths must have in common to compare."""
    env = {key: value for key, value in task.judged_on.config().items() if key != FORMAT}
    return {"env": env, "opponents": list(task.yardsticks)}


class Scale:
    def __init__(self, task: Task, state: Mapping[str, Any] | None = None) -> None:
        """A `state` of another game or other anchors is given up."""
        self._task = task
        self.exists = task.judged_on.team_count > 1 and bool(task.yardsticks)
        state = state if state and state["yardstick"] == yardstick_of(task) else {}
        self.anchors: dict[str, float] = dict(state.get("anchors", {}))
        self._milestones = [(Past(*past), Rating(*rating)) for past, rating in state.get("milestones", ())]
        self._nominee = Past(*state["nominee"]) if state.get("nominee") else None
        self._copies = [Past(*past) for past in state.get("copies", ())]

    def state(self) -> dict[str, Any]:
        return {
            "yardstick": yardstick_of(self._task),
            "anchors": dict(self.anchors),
            "milestones": [[list(past), list(rating)] for past, rating in self._milestones],
            "nominee": self._nominee and list(self._nominee),
            "copies": [list(past) for past in self._copies],
        }

    @property
    def milestone_count(self) -> int:
        return len(self._milestones)

    def follow(self, policy: Callable[[], "Policy"], updates: int, judged_at: int) -> None:
        """After each update."""
        if self.exists and updates - judged_at in COPIED_AFTER:
            self._copies.append(_past(policy(), updates))

    def nominate(self, policy: "Policy", updates: int, showing: Showing) -> None:
        """The next evaluation rates it anew, since the games that pick a policy out flatter it."""
        self._nominee = _past(policy, updates) if showing.is_a_milestone else None

    def rate(
        self, players: Sequence[Player], updates: int, games: int, seed: Sequence[int], watch: Watcher
    ) -> list[Showing]:
        """The `players` are ways to play the policy of that many `updates`. Only their games count for `watch`."""

        def uncounted(ended: int) -> bool:
            return watch(0)

        self.anchors = self.anchors or self._rate_anchors(uncounted)
        if (nominee := self._nominee) and nominee.updates != updates:
            self._add(nominee, self._showing_of(nominee, uncounted))
            self._nominee = None
        showings = [self._showing(player, games, seed, watch) for player in players]
        copies, has_grown = [copy for copy in self._copies if copy.updates != updates], False
        for copy in copies if any(each.is_out_of_reach for each in showings) else ():
            if (showing := self._showing_of(copy, uncounted)).is_a_milestone:
                self._add(copy, showing)
                has_grown = True
        self._copies = []
        return [self._showing(player, games, seed, uncounted) for player in players] if has_grown else showings

    def _add(self, past: Past, showing: Showing) -> None:
        self._milestones = [*self._milestones, (past, showing.rating)][-MILESTONES:]

    def _rate_anchors(self, watch: Watcher) -> dict[str, float]:
        """The first has 0."""
        task, names = self._task, list(dict.fromkeys(self._task.yardsticks))
        games, table = task.config.evaluation.interim_games, np.zeros((len(names), len(names)))
        for ours, theirs in itertools.combinations(range(len(names)), 2):
            player, opponent = task.players[names[ours]], task.players[names[theirs]]
            (records,) = _meet(task, player, [(opponent, games)], Stream.ANCHORS.of(0), watch)
            leads = leads_of(task.judged_on, records)
            table[ours, theirs], table[theirs, ours] = leads.sum(), (1 - leads).sum()
        ratings = fitted_ratings(table)
        return dict(zip(names, (ratings - ratings[0]).tolist(), strict=True))

    def _showing_of(self, past: Past, watch: Watcher) -> Showing:
        config = self._task.config
        seed = Stream.MILESTONES.of(config.seed, past.updates)
        return self._showing(self._player(past), config.evaluation.interim_games, seed, watch)

    def _showing(self, player: Player, games: int, seed: Sequence[int], watch: Watcher) -> Showing:
        """A milestone's own rating rests on `interim_games`, so more games against it would add little."""
        task, few = self._task, min(games, self._task.config.evaluation.interim_games)
        opponents = [(task.players[name], games) for name in task.yardsticks]
        opponents += [(self._player(past), few) for past, _ in self._milestones]
        ratings = [Rating(self.anchors[name]) for name in task.yardsticks] + [rating for _, rating in self._milestones]
        records = _meet(task, player, opponents, seed, watch)
        leads = [leads_of(task.judged_on, each) for each in records]
        return Showing(performance(leads, ratings), records[: len(task.yardsticks)], leads[ratings.index(max(ratings))])

    def _player(self, past: Past) -> Player:
        return Trained(f"update {past.updates}", self._task.policy(past.weights, past.sample), past.sample)


def _meet(
    task: Task, player: Player, opponents: Sequence[tuple[Player, int]], seed: Sequence[int], watch: Watcher
) -> list[Records]:
    """So many games against each opponent alone, on the same seeds, with `player` as 0 and the opponent as 1.

    They are played side by side, so that the few long games of all are waited for only once, on the cores that
    training leaves idle meanwhile.
    """
    source, counts = task.judged_on, [games for _, games in opponents]
    whole, whose = schedule(source, 2, max(counts), seed), np.repeat(range(len(counts)), counts)
    plan = whole.part(np.concatenate([np.arange(games) for games in counts]))
    together = plan._replace(numbers=np.arange(len(whose)), lineups=plan.lineups * (1 + whose[:, None]))
    players = [player, *(opponent for opponent, _ in opponents)]
    records = play_on_cores(source, players, together, watch, most=task.config.cluster.collector_count)
    return [records._replace(lineups=plan.lineups).part(whose == index) for index in range(len(counts))]


def _past(policy: "Policy", updates: int) -> Past:
    return Past(updates, list(policy.weights), policy.description.sample)
