import numpy as np
import pytest

from gridarena.envs.registry import game_names
from gridarena.training.collect.failure_pool import FailurePool
from gridarena.training.collect.league import League
from gridarena.training.collect.collector import Sampler
from gridarena.training.tally import Tally
from tests.support import assert_same, make_task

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


def pool(*overrides):
    return FailurePool(make_task("replay.retire_survived=2", "replay.retire_lost=3", *overrides).config.replay)


def add(pool, *names):
    pool.add({"name": np.array(names)}, np.zeros(len(names), int))


def drawn(pool, count=2000):
    tickets, rows, _ = pool.draw(count, np.random.default_rng(0))
    return dict(zip(rows["name"].tolist(), tickets, strict=True)), rows["name"].tolist()


def test_the_pool_is_bounded_and_the_oldest_make_room():
    failures = pool("replay.pool_size=3")
    add(failures, 1, 2)
    tickets, _ = drawn(failures)
    add(failures, 3, 4)
    failures.report(np.array([tickets[1]] * 5), np.ones(5, bool))  # news of a failure that has been replaced
    assert drawn(failures)[0].keys() == {2, 3, 4}
    add(failures, *range(10, 20))
    assert len(failures) == 3


def test_the_survived_and_the_hopeless_retire_and_open_outcomes_are_preferred():
    failures, histories = pool(), {1: [1, 1], 2: [0, 0, 0], 3: [1, 0, 1, 0], 4: [1] + [0] * 12}
    add(failures, *histories)
    tickets, _ = drawn(failures)
    for name, history in histories.items():
        failures.report(np.array([tickets[name]] * len(history)), np.array(history, bool))
    _, names = drawn(failures)
    assert set(names) == {3, 4}
    assert names.count(3) > 1.8 * names.count(4)


class Spy:
    """Records what a sampler's batch is asked to do."""

    def __init__(self, sampler):
        simulator, self.sampler = sampler.simulator, sampler
        self.seen, self.failures, self.replays, self.longest = {}, {}, [], 0
        self.began = np.zeros_like(simulator.turns)
        self.real_step, self.real_restore = simulator.step, simulator.restore
        simulator.step, simulator.restore = self.step, self.restore

    def step(self, moves):
        simulator, replaying = self.sampler.simulator, self.sampler.replay.replaying
        for game in np.flatnonzero(~replaying):
            self.seen[simulator.seeds[game], simulator.turns[game]] = self.sampler._observer.observation.planes[
                game
            ].copy()
        for game in np.flatnonzero(replaying):
            assert self.sampler.seating.learning[game, self.sampler.replay._seat[game]]
        outcome = self.real_step(moves)
        self.longest = max([self.longest, *(simulator.turns - self.began)[replaying]])
        for game, seat in np.argwhere(outcome.failed & self.sampler.seating.learning & ~replaying[:, None]):
            self.failures.setdefault((simulator.seeds[game], seat), []).append(simulator.turns[game])
        return outcome

    def restore(self, games, rows, seeds):
        self.real_restore(games, rows, seeds)
        self.began[games] = rows["turns"]
        for game, seed, turn in zip(games, rows["seeds"], rows["turns"], strict=True):
            acting, planes = self.sampler.simulator.acting[game], self.sampler._observer.observation.planes[game]
            assert_same(planes[acting], self.seen[seed, turn][acting])
            assert self.sampler.simulator.seeds[game] != seed
            self.replays.append((seed, turn, self.sampler.replay._seat[game]))


@pytest.mark.parametrize("runner", ["batched", "pettingzoo"])
@pytest.mark.parametrize("name", game_names())
def test_replays_start_shortly_before_the_learners_failures_with_their_stack(name, runner):
    game = SOON_FAILED.get(name, ["opponents=self_play"])
    task = make_task(f"env={name}", *game, *REPLAY, f"runner={runner}", "frame_stack=2", "algo.rollout=150")
    sampler = Sampler(task)
    spy = Spy(sampler)
    sampler.sample(task.first_weights(), League(task.config.opponents).entrants())
    assert len(spy.replays) > 5
    for seed, turn, seat in spy.replays:
        distances = np.array(spy.failures[seed, seat]) - turn
        assert ((distances <= 7) & (distances >= (3 if turn >= 2 else 1))).any()
    if not task.source.late_rewards:
        assert spy.longest <= 9
    assert not sampler.replay.replaying[4:].any()


def test_a_replay_bootstraps_at_its_cap_and_counts_in_no_result():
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
    weights, sampler = task.first_weights(), Sampler(task)
    weights[0]["critic.weight"][:], weights[0]["critic.bias"][:] = 0, 100
    sampler.sample(weights)
    sample = sampler.sample(weights)
    columns, metrics = sample.columns, sample.metrics
    in_replay, crashed = columns["slots"] < 4, columns["rewards"][:, 0] == -9
    cut = in_replay & columns["ends"] & (columns["rewards"][:, 0] == 1)
    assert cut.sum() > 100
    assert (columns["value_targets"][cut] == 101).all()
    assert (columns["value_targets"][crashed] == -9).all()
    assert (
        metrics.counts["game/return"]
        == (~in_replay & crashed).sum() + metrics.sums["game/win_rate"] + metrics.sums["game/truncation_rate"]
    )
    means = metrics.means()
    assert means["replay/step_share"] == in_replay.mean() == 0.25
    assert means["replay/survival_rate"] == pytest.approx(cut.sum() / (in_replay & columns["ends"]).sum(), abs=0.02)
    assert sampler.sample(task.first_weights()).pool_size == len(sampler.replay.pool) > 0


def test_tallies_merge_by_their_counts():
    first, second = Tally(), Tally()
    first.add("a", [1, 1, 1])
    second.add("a", 5)
    second.add("b", [])
    assert Tally.merge([first, second]).means() == {"a": 2}
