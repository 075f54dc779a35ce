"""Playing a batch of games and turning them into columns to learn from. It knows nothing of Ray."""

import contextlib
import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from gridarena.envs import rng
from gridarena.envs.batch import Observation, Outcome
from gridarena.envs.jit import Array
from gridarena.models.network import Network, Weights, mean_of_others
from gridarena.training.plan import GAMES, Plan
from gridarena.training.replay import FailureReplay
from gridarena.training.rollout import Columns, Rollout
from gridarena.training.seating import NOBODY, Entrant, Seating
from gridarena.training.tally import Tally

COLLISIONS = "game/collision_rate"


class Sample(NamedTuple):
    columns: Columns
    agent_steps: int
    metrics: Tally
    scores: Tally  # against each opponent
    opponents_in_play: set[int]
    pool_size: int


class _Appraisal(NamedTuple):
    """What one network makes of its seats."""

    network: int
    chosen: Array | slice  # which of the seats that were asked about are its own
    seen: Observation
    log_probabilities: Array
    critic: Columns  # `values`, and for a central critic what it was given


class Sampler:
    def __init__(self, plan: Plan, index: int = 0, birth: int = 0) -> None:
        """Samplers that differ in `index`, or in the iteration of their `birth`, play different games."""
        self._source, self._algo = plan.source, plan.config.algo
        self._generator = np.random.default_rng(plan.seed(GAMES, index, birth))
        self._networks = [
            Network(plan.description.network).eval().compute_in(self._algo.precision) for _ in range(plan.networks)
        ]
        self._teams = np.asarray(plan.source.teams)
        self.batch = plan.make_batch()
        self._observer = self.batch.observer(plan.config.frame_stack)
        self.seating = Seating(plan, self.batch, self._observer, self._generator)
        self.replay = FailureReplay(plan.config.replay, self.batch, self._generator)
        shape = self.batch.acting.shape
        self._rollout = Rollout(*shape, turns=self._algo.rollout)
        self._waits_for_result = plan.source.late_rewards or self._algo.team_credit != 0
        self._learns_cost = plan.description.network.cost_critic
        self._returns, self._costs = np.zeros(shape), np.zeros(shape)
        self._cuts: list[tuple[Array, ...]] = []
        self._metrics, self._scores = Tally(), Tally()

    def sample(self, weights: Sequence[Weights], opponents: Sequence[Entrant] = ()) -> Sample:
        """Play `algo.rollout` turns of every game."""
        for network, each in zip(self._networks, weights, strict=True):
            network.load_weights(each)
        self.seating.admit(opponents)
        self._metrics, self._scores = Tally(), Tally()
        self._start(np.flatnonzero(self.batch.over))
        agent_steps = sum(self._turn() for _ in range(self._algo.rollout))
        self._cut(self.batch.acting & self._rollout.open)
        self._bootstrap()
        columns = self._rollout.take(self._algo.gamma, self._algo.gae_lambda)
        in_play = set(self.seating.opponent.tolist()) - {NOBODY}
        return Sample(columns, agent_steps, self._metrics, self._scores, in_play, len(self.replay.pool))

    def _turn(self) -> int:
        """Returns the number of agent steps."""
        batch, rollout = self.batch, self._rollout
        learners = batch.acting & self.seating.learning
        moves = np.zeros(learners.shape, np.int64)
        self._move_learners(learners, moves)
        self.seating.move_opponents(moves)
        self.replay.before_step()

        outcome = batch.step(moves)

        rollout.reward(outcome.rewards * self._algo.reward_scale)
        if self._learns_cost:
            rollout.reward(outcome.costs, signal=1)
        if self._source.has_costs:
            self._metrics.add(COLLISIONS, outcome.costs[learners & ~self.replay.replaying[:, None]] > 0)
        self._returns += outcome.rewards
        self._costs += outcome.costs
        spent = self.replay.after_step(outcome.failed & learners)
        if self._waits_for_result:  # a replay plays on for as long as a dead learner's result is open
            spent = spent & ~(rollout.open & ~batch.acting).any(axis=1)
        self._cut(rollout.open & (outcome.truncated | (batch.acting & spent[:, None])))
        if not self._waits_for_result:
            rollout.end(*np.nonzero(rollout.open & ~batch.acting))
        if self.replay.is_on:
            self._metrics.add("replay/step_share", self.replay.replaying[np.nonzero(learners)[0]])
        if len(ended := np.flatnonzero(batch.over | spent)):
            self._finish(ended, outcome, learners)
            self._start(ended)
        return int(np.count_nonzero(learners))

    def _move_learners(self, learners: Array, moves: Array) -> None:
        noise, (all_games, all_seats) = self.batch.noise(), np.nonzero(learners)
        observed = self._observer.observation.at(all_games, all_seats)
        for network, chosen, seen, log_probabilities, critic in self._appraise(all_games, all_seats, observed):
            games, seats = all_games[chosen], all_seats[chosen]
            actions = rng.choose(np.exp(log_probabilities), noise[games, seats])
            moves[games, seats] = self._observer.moves(games, seats, actions)
            self._rollout.add(
                games,
                seats,
                **seen._asdict(),
                **critic,
                actions=actions,
                log_probabilities=log_probabilities[np.arange(len(actions)), actions],
                networks=np.full(len(actions), network),
            )

    def _cut(self, which: Array) -> None:
        """End the rows of these seats, which have a future, and keep what they now see for `_bootstrap`."""
        if which.any():
            games, seats = np.nonzero(which)
            moments = games + len(self._cuts) * len(which)  # one game can be cut many times
            seen = self._observer.observation.at(games, seats)
            self._cuts.append((self._rollout.end(games, seats), moments, seats, *seen))

    def _bootstrap(self) -> None:
        """Value all of a rollout's cuts at once: with replays, nearly every turn has a few."""
        if self._cuts:
            rows, moments, seats, *seen = map(np.concatenate, zip(*self._cuts, strict=True))
            for appraisal in self._appraise(moments, seats, Observation(*seen)):
                self._rollout.bootstrap(rows[appraisal.chosen], appraisal.critic["values"])
            self._cuts.clear()

    def _appraise(self, games: Array, seats: Array, observed: Observation) -> Iterator[_Appraisal]:
        teams = self._teams[seats]
        for index, network in enumerate(self._networks):
            chosen = slice(None) if len(self._networks) == 1 else teams == index
            seen = Observation(*(part[chosen] for part in observed))
            if not len(seen.mask):
                continue
            with torch.inference_mode():
                log_probabilities, embeddings = network.judge(seen)
                critic = {}
                if network.blueprint.central_critic:
                    squads = (games * self._source.team_count + teams)[chosen]
                    critic["teammates"] = mean_of_others(embeddings, squads)
                critic["values"] = network.values(embeddings, critic.get("teammates"))
            columns = {name: tensor.numpy() for name, tensor in critic.items()}
            yield _Appraisal(index, chosen, seen, log_probabilities.numpy(), columns)

    def _finish(self, games: Array, outcome: Outcome, last_movers: Array) -> None:
        rollout = self._rollout
        if self._algo.team_credit:
            credit = np.zeros(last_movers.shape)
            credit[games] = self.batch.results(games).won & (~last_movers[games] | outcome.failed[games])
            rollout.reward(credit * self._algo.team_credit * self._algo.reward_scale)
        rows, seats = np.nonzero(rollout.open[games])
        rollout.end(games[rows], seats)
        self.replay.finish(games, self._metrics)
        if len(ordinary := games[~self.replay.replaying[games]]):
            self._count(ordinary, outcome)

    def _count(self, games: Array, outcome: Outcome) -> None:
        results = self.batch.results(games)
        self.seating.score(games, results, self._scores)
        own, add = self.seating.learning[games], self._metrics.add
        add("game/return", self._returns[games][own])
        add("game/turns", self.batch.turns[games])
        add("game/truncation_rate", outcome.truncated[games].any(axis=1))
        if self._source.has_score:
            add("game/score", results.score[own])
        if self._source.has_winner:
            add("game/win_rate", results.won[own])
        if self._source.has_costs:
            add("game/cost", self._costs[games][own])
            add("game/violation_rate", self._costs[games][own] > 0)
        for name, figures in self.batch.figures(games).items():
            add(name, figures)

    def _start(self, games: Array) -> None:
        seeds = self._generator.integers(2**64, size=len(games), dtype=np.uint64)
        self._returns[games] = self._costs[games] = 0
        replays, failed_seats = self.replay.start(games, seeds)
        if len(replays):
            self.seating.draw(replays, failed_seats)
        if (new := ~self.replay.replaying[games]).any():
            self.batch.reset(games[new], seeds[new])
            self.seating.draw(games[new])

    def _arrays(self) -> dict[str, Array]:
        seating = self.seating
        return {
            "returns": self._returns,
            "costs": self._costs,
            "opponent": seating.opponent,
            "learning": seating.learning,
        }

    def state(self) -> dict[str, Any]:
        """Plain arrays and JSON. The games in progress are left out if they cannot be saved."""
        state: dict[str, Any] = {"generator": self._generator.bit_generator.state}
        if self._source.has_snapshots and not self.batch.over.any():
            state |= self._arrays()
            state["games"] = self.batch.snapshot(np.arange(len(self.batch.over)))
            state["waiting_rows"], state["replay"] = self._rollout.state(), self.replay.state()
        return state

    def load(self, state: Mapping[str, Any]) -> None:
        """Take a `state`, or what `salvage` leaves of one."""
        if "generator" in state:
            self._generator.bit_generator.state = state["generator"]
        if "pool" in state:
            self.replay.pool.load(state["pool"])
        if "games" in state:
            for name, array in self._arrays().items():
                array[:] = state[name]
            self.batch.restore(np.arange(len(self.batch.over)), state["games"])
            self._rollout.load(state["waiting_rows"])
            self.replay.load(state["replay"])


def salvage(state: Mapping[str, Any]) -> dict[str, Any]:
    """The part of a sampler's state that is worth having without its games in progress."""
    pool = state.get("replay", state).get("pool")
    return {} if pool is None else {"pool": pool}


def rehearse(plan: Plan) -> None:
    """Play two throw-away games for a moment, so that compiling the rules does not count as training time."""
    small = copy.copy(plan)
    algo = plan.config.algo.model_copy(update={"games": 2, "rollout": 2})
    small.config = plan.config.model_copy(update={"algo": algo})
    sampler = Sampler(small)
    with contextlib.closing(sampler.batch):
        sampler.sample([network.weights() for network in sampler._networks])
