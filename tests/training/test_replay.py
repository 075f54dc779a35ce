import numpy as np
import pytest

from gridarena.envs.registry import game_names
from gridarena.envs.replay.pool import FailurePool, Tickets
from gridarena.tally import Tally
from gridarena.training.collect.league import League
from gridarena.training.initialization import initial_weights
from tests.support import assert_same, make_collector, make_task, rows_of

REPLAY = (
    "replay.fraction=0.25",
    "replay.snapshot_every=2",
    "replay.min_distance=3",
    "replay.max_distance=7",
    "replay.max_steps=9",
)
SOON_FAILED = {
    "battlesnake": ["opponents=scripted"],
    "solo_snake": ["env.width=4", "env.height=4"],
    **{name: ["env.ghost=[7,4]", "env.max_steps=30"] for name in ("pacman", "pacman_with_coins")},
}


class Pool:
    """A pool of games that are told apart by their seeds, which serve as names."""

    def __init__(self, *overrides):
        task = make_task("replay.retire_survived=2", "replay.retire_lost=3", *overrides)
        self.simulator = task.source.simulator(1)
        self.pool = FailurePool(task.config.replay, self.simulator.blank_snapshots(task.config.replay.pool_size))

    def add(self, *names):
        snapshots = self.simulator.blank_snapshots(len(names))
        snapshots.arrays["seeds"][:] = names
        self.pool.add(snapshots, np.arange(len(names)), np.zeros(len(names), int))

    def drawn(self, count=2000):
        tickets, generators = Tickets(*np.zeros((3, count), int)), np.arange(count, dtype=np.uint64)
        self.pool.draw(np.ones(count, bool), generators, tickets)
        names = self.pool.snapshots.arrays["seeds"][tickets.place].tolist()
        return dict(zip(names, np.transpose(tickets), strict=True)), names

    def report(self, ticket, survived):
        tickets = Tickets(*np.tile(ticket[:, None], len(survived)))
        self.pool.report(np.ones(len(survived), bool), tickets, np.logical_not(survived))


def test_the_pool_is_bounded_and_the_oldest_make_room():
    failures = Pool("replay.pool_size=3")
    failures.add(1, 2)
    tickets, _ = failures.drawn()
    failures.add(3, 4)
    failures.report(tickets[1], [1] * 5)  # news of a failure that has been replaced
    assert failures.drawn()[0].keys() == {2, 3, 4}
    failures.add(*range(10, 20))
    assert failures.drawn()[0].keys() == {10, 11, 12}


def test_the_survived_and_the_hopeless_retire_and_open_outcomes_are_preferred():
    failures, histories = Pool(), {1: [1, 1], 2: [0, 0, 0], 3: [1, 0, 1, 0], 4: [1] + [0] * 12}
    failures.add(*histories)
    tickets, _ = failures.drawn()
    for name, history in histories.items():
        failures.report(tickets[name], history)
    _, names = failures.drawn()
    assert set(names) == {3, 4}
    assert names.count(3) > 1.8 * names.count(4)


class Spy:
    """Records what a collector's simulator is asked to do. It keeps a memory there, as an actor would."""

    def __init__(self, collector, memory):
        simulator, self.collector, self.memory = collector.simulator, collector, memory
        self.tickets, self.planes = collector.failure_replay.tickets, collector.observer.observation.planes
        self.seen, self.failures, self.retries, self.longest = {}, {}, [], 0
        self.began = np.zeros_like(simulator.turns)
        self.real_advance, self.real_load = simulator.advance, simulator.load
        simulator.advance, simulator.load = self.advance, self.load

    def advance(self, moves):
        simulator, learning, retrying = (
            self.collector.simulator,
            self.collector.seating.learning,
            self.tickets.place >= 0,
        )
        for game in np.flatnonzero(~retrying):
            self.seen[simulator.seeds[game], simulator.turns[game]] = self.planes[game].copy()
        assert learning[retrying, self.tickets.seat[retrying]].all()
        assert (self.memory[:, 0] == simulator.turns).all()
        self.memory += ~simulator.over[:, None]
        outcome = self.real_advance(moves)
        self.longest = max([self.longest, *(simulator.turns - self.began)[retrying]])
        for game, seat in np.argwhere(outcome.failed & learning & ~retrying[:, None]):
            self.failures.setdefault((simulator.seeds[game], seat), []).append(simulator.turns[game])
        return outcome

    def load(self, snapshots, places, seeds):
        simulator = self.collector.simulator
        self.real_load(snapshots, places, seeds)
        simulator.observe()
        for game in np.flatnonzero(places >= 0):
            seed, turn = (snapshots.arrays[name][places[game]] for name in ("seeds", "turns"))
            assert_same(self.planes[game][simulator.acting[game]], self.seen[seed, turn][simulator.acting[game]])
            assert simulator.seeds[game] != seed
            self.began[game] = turn
            self.retries.append((seed, turn, self.tickets.seat[game]))


@pytest.mark.parametrize("runner", ["batched", "pettingzoo"])
@pytest.mark.parametrize("name", game_names())
def test_retries_start_shortly_before_the_learners_failures_with_their_stack_and_memory(name, runner):
    game = SOON_FAILED.get(name, ["opponents=self_play"])
    task = make_task(f"env={name}", *game, *REPLAY, f"runner={runner}", "frame_stack=2", "algo.rollout=150")
    simulator = task.simulator(task.source, task.config.algo.games)
    memory, task.simulator = simulator.memory("turns", (), np.int64), lambda *_: simulator
    collector = make_collector(task)
    spy = Spy(collector, memory)
    collector.collect(League(task.config.opponents).opponents())
    assert len(spy.retries) > 5
    for seed, turn, seat in spy.retries:
        distances = np.array(spy.failures[seed, seat]) - turn
        assert ((distances <= 7) & (distances >= (3 if turn >= 2 else 1))).any()
    assert spy.longest <= 9
    assert (spy.tickets.place[4:] < 0).all()


def test_a_retry_bootstraps_at_its_cap_and_counts_in_no_result():
    """Each step pays 1 and every state is valued at 100, so a target shows whether its row was bootstrapped."""
    game = (
        "env=solo_snake",
        "env.width=4",
        "env.height=4",
        "env.step_reward=1",
        "env.food_reward=1",
        "env.crash_reward=-9",
    )
    task = make_task(
        *game,
        *REPLAY,
        "replay.max_steps=2",
        "replay.retire_survived=999",
        "algo.rollout=200",
        "algo.gamma=1",
        "algo.reward_scale=1",
    )
    weights = initial_weights(task)
    weights[0]["critic.weight"][:], weights[0]["critic.bias"][:] = 0, 100
    collector = make_collector(task, weights)
    collector.collect()
    summary = collector.collect()
    columns, metrics = rows_of(collector), summary.metrics
    is_cut = collector.trajectory.steps.truncated[columns["turns"] + 1, columns["games"], 0] & (columns["turns"] < 199)
    is_retry, crashed = columns["games"] < 4, columns["rewards"][:, 0] == -9
    assert (is_retry & is_cut).sum() > 100
    assert (columns["targets"][is_retry & is_cut] == 101).all()
    assert (columns["targets"][crashed] == -9).all()
    assert (
        metrics.counts["game/return"]
        == (~is_retry & crashed).sum() + metrics.sums["game/win_rate"] + metrics.sums["game/truncation_rate"]
    )
    means, ends = metrics.means(), is_retry & (is_cut | columns["terminated"])
    assert means["replay/step_share"] == is_retry.mean() > 0.15
    assert means["replay/survival_rate"] == pytest.approx((ends & ~crashed).sum() / ends.sum(), abs=0.02)
    assert summary.pool_size == len(collector.failure_replay.pool) > 0


def test_tallies_merge_by_their_counts():
    first, second = Tally(), Tally()
    first.add_sum("a", 3, 3)
    second.add_sum("a", 5, 1)
    second.add_sum("b", 0, 0)
    assert Tally.merge([first, second]).means() == {"a": 2}
