"""Playing a simulator's games, with the league and failure replay, to fill a trajectory."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim import rng
from gridarena.envs.sim.device import HOST, Device
from gridarena.envs.sim.kernels import kernel
from gridarena.envs.sim.snapshots import NOWHERE
from gridarena.envs.sim.totals import Totals
from gridarena.envs.source import Source
from gridarena.models.actor import NetworkActor
from gridarena.models.network import Network
from gridarena.tally import Tally
from gridarena.training.collect.episodes import Episodes, close_turn, open_turn
from gridarena.training.collect.expert import Expert
from gridarena.training.collect.failure_replay import FailureReplay, reserved_games
from gridarena.training.collect.league import Opponent
from gridarena.training.collect.seating import Seating
from gridarena.training.collect.teacher import Teacher
from gridarena.training.collect.trajectory import Trajectory
from gridarena.training.task import Task


class Summary(NamedTuple):
    """All that the Algorithm hears of a rollout."""

    agent_steps: int
    env_steps: int
    metrics: Tally
    scores: Tally  # against each opponent
    opponents_in_play: set[int]
    pool_size: int
    warnings: dict[str, str]


class Collector:
    def __init__(
        self,
        task: Task,
        source: Source,
        networks: Sequence[Network],
        seed: Sequence[int],
        device: Device = HOST,
    ) -> None:
        """`source` is one of the task's stages. The `networks` are played as they are at each `collect`."""
        self._task, self._source, self.teams, config = task, source, source.teams, task.config
        simulator = self.simulator = task.simulator(source, task.games_of(source), device)
        simulator.may_share_draws = True
        self.observer = simulator.observer(config.frame_stack)
        self._actor: NetworkActor | Expert
        if networks[0].blueprint.search_nodes:
            self._actor = Expert(simulator, networks[0], config.opponents.blunders)
        else:
            self._actor = NetworkActor(simulator, self.observer, networks, source.teams, learns_in=source)
        self._teacher, self._outputs = None, dict(self._actor.outputs)
        if name := config.algo.teacher:
            self._teacher = Teacher(task.player_on(name, networks[0].device), source, simulator, self.observer)
            self._outputs["advice"] = self._teacher.advice
        recorded = self.observer.observation, self._actor.actions, self._outputs
        self.trajectory = Trajectory.blank(config.algo.rollout, *recorded, device)
        games, seats = simulator.acting.shape
        self._generators = device.put(np.random.default_rng(seed).integers(2**64, size=(games,), dtype=np.uint64))
        self.seating = Seating(task, source, simulator, self.observer, networks, self._actor.memory)
        has_retries = reserved_games(config.replay, games) > 0
        self.failure_replay = FailureReplay(config.replay, simulator, self._generators) if has_retries else None
        self._episodes, self._totals = device.put_fields(Episodes.blank(games, seats)), Totals(source, simulator)
        self._moves, self._seeds = simulator.blank_moves(), device.zeros(games, np.uint64)
        self._no_games = device.zeros(games, np.bool_)
        # For each game, the seat whose failure it retries.
        self._retried = self.failure_replay.tickets.seat if self.failure_replay else device.put(np.full(games, NOWHERE))
        self._has_begun, self._rollout = False, device.repeating(self._play)

    def collect(self, opponents: Sequence[Opponent] = ()) -> Summary:
        """Play `algo.rollout` turns of every game into `trajectory`."""
        if self.seating.admit(opponents):
            self._rollout = self.simulator.device.repeating(self._play)
        if not self._has_begun:
            self._restart(~self._no_games)
            self._has_begun = True
        self._rollout()
        metrics, replay = Tally(), self.failure_replay
        self._totals.take(metrics)
        if replay:
            replay.take_figures(metrics)
        league = self.seating.take_scores(), self.seating.opponents_in_play()
        steps, pool_size = int(self.trajectory.steps.acted.sum()), len(replay.pool) if replay else 0
        turns = len(self._seeds) * self._task.config.algo.rollout
        return Summary(steps, turns, metrics, *league, pool_size, self._source.warnings)

    def _play(self) -> None:
        """Nothing here may depend on the games' values, or bring them to the host: on a GPU it is one CUDA graph."""
        turns = self._task.config.algo.rollout
        for turn in range(turns):
            if self.failure_replay:
                self.failure_replay.take_snapshots()  # before any actor's memory has moved on
            self._move_learners(turn)
            self.seating.move_others(self._moves)
            self._step(turn)
            self._restart(self._episodes.restart)
        self.simulator.observe_waiting()
        self._move_learners(turns)  # only to record what they would have seen next
        self._restart(self._episodes.restart)

    def _move_learners(self, turn: int) -> None:
        simulator, actor, trajectory = self.simulator, self._actor, self.trajectory
        open_turn(simulator.acting, simulator.over, self.seating.learning, self._episodes, trajectory.steps, turn)
        actor.act(trajectory.steps.observed[turn], self._moves, moving=trajectory.steps.acted[turn])
        if self._teacher:
            self._teacher.advise(trajectory.steps.acted[turn])
        trajectory.record(turn, self.observer.observation, actor.actions, self._outputs)

    def _step(self, turn: int) -> None:
        simulator, replay, steps, task = self.simulator, self.failure_replay, self.trajectory.steps, self._task
        outcome = simulator.advance(self._moves)
        stopped = replay.after_step(outcome, steps.acted[turn], self.seating.learning) if replay else self._no_games
        results, ordinary = simulator.results_where(outcome.ended), self._retried == NOWHERE
        self._totals.add(outcome, results, steps.acted[turn], self.seating.learning, ordinary)
        self.seating.score(outcome.ended & ordinary, results)
        late = task.has_late_rewards or self._source.late_rewards, task.config.algo.team_credit
        close_turn(simulator.acting, simulator.over, outcome, stopped, results.won, *late, self._episodes, steps, turn)
        if replay:
            simulator.truncate(stopped)

    def _restart(self, which: Array) -> None:
        """Begin these games again, and then observe all that has changed."""
        _draw_seeds(which, self._generators, self._seeds)
        if self.failure_replay:
            self.failure_replay.start(which, self._seeds)
        self.simulator.begin(which & (self._retried == NOWHERE), self._seeds)
        self.seating.draw(which, self._retried, self._generators)
        self._totals.clear(which)
        self.simulator.observe()

    def state(self) -> dict[str, Any]:
        """Plain arrays and JSON. The games in progress are left out if they cannot be saved."""
        device, replay = self.simulator.device, self.failure_replay
        state: dict[str, Any] = device.read({"generators": self._generators})
        if replay:
            state["pool"] = replay.pool.state()
        if self._has_begun and self._task.source.has_snapshots:
            waiting = self._episodes.waiting  # what they saw as they died cannot be worked out again
            state["games"] = {
                **device.read(self._arrays()),
                "snapshots": self.simulator.snapshot(np.arange(len(waiting))),
                "last_seen": [device.get(part[waiting]) for part in self.observer.observation],
                "failure_replay": replay and replay.state(),
            }
        return state

    def load(self, state: Mapping[str, Any]) -> None:
        """Take a `state`, or any of its three parts."""
        device, replay = self.simulator.device, self.failure_replay
        if "generators" in state:
            device.write({"generators": self._generators}, state)
        if replay and "pool" in state:
            replay.pool.load(state["pool"])
        if games := state.get("games"):
            device.write(self._arrays(), games)
            self.simulator.restore(np.arange(len(self._seeds)), games["snapshots"])
            for part, seen in zip(self.observer.observation, games["last_seen"], strict=False):
                part[self._episodes.waiting] = device.put(seen)
            if replay and games["failure_replay"]:
                replay.load(games["failure_replay"])
            self._has_begun = True

    def _arrays(self) -> dict[str, Array]:
        episodes = {"open": self._episodes.open, "waiting": self._episodes.waiting}
        return episodes | self.seating.arrays() | self._totals.arrays


@kernel
def _draw_seeds(g: int, which: Array, generators: Array, seeds: Array) -> None:
    if which[g]:
        seeds[g] = rng.next_bits(generators, g)
