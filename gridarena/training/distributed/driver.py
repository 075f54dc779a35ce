"""The driver holds what all Learners share, and hears from them once an iteration."""

import bisect
import dataclasses
import itertools
import time
from collections.abc import Mapping, Sequence
from typing import Any

from gridarena.models.network import Weights
from gridarena.training.algorithms.algorithm import Schedule
from gridarena.training.algorithms.lagrangian import next_multiplier
from gridarena.training.algorithms.optimizer import Moments
from gridarena.training.collect.collector import Summary
from gridarena.training.collect.league import League, Opponent
from gridarena.training.distributed.launch import Workers
from gridarena.training.distributed.learner import Share
from gridarena.training.distributed.runner_group import RunnerGroup
from gridarena.training.resources import trajectory_bytes
from gridarena.training.tally import Tally


@dataclasses.dataclass
class Counters:
    agent_steps: int = 0
    updates: int = 0
    stage: int = 0
    multiplier: float = 0.0
    collisions: int = 0
    env_steps: int = 0
    episodes: int = 0


class Driver:
    def __init__(self, workers: Workers) -> None:
        self._task, self._hooks, self._learners, self._runners = workers
        self._league = League(self._task.config.opponents)
        self._weights: list[Weights] | None = None
        self.counters = Counters()

    def load_state(self, state: Mapping[str, Any]) -> None:
        """Gather the Learners, and go on from a `plain_state`. A new run's has only `weights` and `collectors`."""
        self.counters = Counters(**state.get("counters", {}))
        self._league = League(self._task.config.opponents, state.get("league"))
        self._hooks.load(state.get("hooks", {}))
        self._learners.form()
        self.load_learnt(state["weights"], state.get("moments"))
        self._start_games(state["collectors"])

    def plain_state(self) -> dict[str, Any]:
        """All that a resume needs, as arrays and JSON."""
        return {
            "counters": dataclasses.asdict(self.counters),
            "weights": self.weights(),
            "moments": self.moments(),
            "league": self._league.state(),
            "hooks": self._hooks.state(),
            "collectors": self._runners.states() if self._runners else self._learners.ask_all("games_state"),
        }

    def load_learnt(self, weights: list[Weights], moments: list[Moments] | None) -> None:
        self._weights = None
        self._learners.ask_all("load_learnt", weights, moments)

    def weights(self) -> list[Weights]:
        if self._weights is None:
            self._weights = self._learners.ask_first("weights")
        return self._weights

    def moments(self) -> list[Moments]:
        return list(self._learners.ask_first("moments"))

    def step(self) -> dict[str, float]:
        """Play one rollout and learn from it. Returns the figures."""
        if self._learners.can_grow:
            self.load_state(self.plain_state())
        counters, algo = self.counters, self._task.config.algo
        schedule = Schedule(
            counters.updates, *algo.annealed(counters.agent_steps), counters.multiplier, counters.agent_steps
        )
        figures, tallies = (
            self._learn_from(self._runners, schedule) if self._runners else self._play_and_learn(schedule)
        )
        self._weights = None
        figures |= {"train/lr": schedule.lr, "train/entropy_bonus": schedule.entropy}
        return figures | Tally.merge(tallies).means() | {"cluster/learners": len(self._learners)}

    def _play_and_learn(self, schedule: Schedule) -> tuple[dict[str, float], Sequence[Tally]]:
        summaries, tallies = zip(*self._learners.ask_all("iterate", self._prepare_rollout(), schedule), strict=True)
        return self._count(summaries), tallies

    def _learn_from(self, runners: RunnerGroup, schedule: Schedule) -> tuple[dict[str, float], Sequence[Tally]]:
        def request() -> None:
            opponents = self._prepare_rollout()
            runners.request(self.counters.updates, self.weights(), opponents, self.counters.agent_steps)

        started, steps_before = time.perf_counter(), self.counters.agent_steps
        if not runners.is_busy:
            request()
        summaries, trajectories = zip(*runners.collect(), strict=True)
        stage, figures = self.counters.stage, self._count(summaries)
        if self._task.config.cluster.overlap:
            request()
        sent = len(summaries) * trajectory_bytes(self._task) / max(1, self.counters.agent_steps - steps_before)
        figures |= {"cluster/runners": len(summaries), "cluster/bytes_per_step": sent}
        figures["speed/sampling_seconds"] = time.perf_counter() - started
        shares = share_out(trajectories, self._task.config.algo.games, len(self._learners))
        return figures, self._learners.ask_each("learn_from_runners", lambda rank: (shares[rank], stage, schedule))

    def _prepare_rollout(self) -> list[Opponent]:
        """Move the curriculum and the league on."""
        counters, ends = self.counters, [stage.until_steps for stage in self._task.config.curriculum]
        if (stage := bisect.bisect(ends, counters.agent_steps)) != counters.stage:
            counters.stage = stage
            self._start_games([])
        self._league.recruit(self.weights, counters.agent_steps)
        return self._league.opponents()

    def _start_games(self, states: Sequence[dict[str, Any]]) -> None:
        """With more collectors than `states` the others start anew, and with fewer some states are left over."""
        stage, iteration = self.counters.stage, self.counters.updates
        if self._runners:
            self._runners.start(stage, iteration, states)
        else:
            padded = [*states, *[{}] * len(self._learners)]
            self._learners.ask_each("start_games", lambda rank: (stage, rank, iteration, padded[rank]))

    def _count(self, summaries: Sequence[Summary]) -> dict[str, float]:
        """Take in the rollouts of all collectors, and return their figures."""
        config, counters = self._task.config, self.counters
        counters.updates += 1
        counters.agent_steps += sum(summary.agent_steps for summary in summaries)
        for summary in summaries:
            self._task.source.warnings |= summary.warnings
        in_play = set().union(*(summary.opponents_in_play for summary in summaries))
        self._league.record(Tally.merge(summary.scores for summary in summaries), in_play)
        games = Tally.merge(summary.metrics for summary in summaries)
        counters.env_steps += len(summaries) * config.algo.games * config.algo.rollout
        counters.episodes += games.counts["game/turns"]
        figures = {"game/finished": games.counts["game/turns"], **games.means(), **self._league.metrics()}
        if self._task.source.has_costs:
            counters.collisions += round(games.sums.get("game/collision_rate", 0))
            counters.multiplier = next_multiplier(counters.multiplier, figures.get("game/cost"), config.safety)
            figures["safety/collisions"] = counters.collisions
        if config.safety.method == "lagrangian":
            figures["safety/multiplier"] = counters.multiplier
        if config.replay.fraction:
            figures["replay/pool_size"] = sum(summary.pool_size for summary in summaries)
        if config.curriculum:
            figures["curriculum/stage"] = counters.stage
        return figures


def share_out(trajectories: Sequence[Any], games: int, learners: int) -> list[list[Share]]:
    """An equal run of all the runners' games for each Learner, who then fetches only the trajectories in it."""
    edges = [rank * len(trajectories) * games // learners for rank in range(learners + 1)]
    return [
        [
            Share(trajectories[index], slice(max(0, first - index * games), end - index * games))
            for index in range(first // games, max(first, end - 1) // games + 1)
        ]
        for first, end in itertools.pairwise(edges)
    ]
