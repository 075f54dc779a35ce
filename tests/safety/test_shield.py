import json
import re

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import gridarena
from gridarena import InputError
from gridarena.envs.registry import make_game
from gridarena.evaluation.command import evaluate
from gridarena.evaluation.statistics.intervals import rate_interval
from gridarena.safety import ShieldWrapper
from gridarena.safety.shielded import shielded
from tests.support import assert_same, config, make_collector, make_task, untrained_policy

MAZES = ["mini_pacman", "pacman", "mini_pacman_with_coins", "pacman_with_coins"]
CORNERED = {"agent": (1, 4), "ghost": (1, 6), "ghost_direction": "left"}


def urge_to_collide(model):
    """(states, moves): highest for the move that leads soonest to the ghost."""
    value = np.zeros(len(model.unsafe))
    for _ in range(40):
        urge = np.stack(
            [matrix @ np.where(model.unsafe, 1, 0.95 * value * ~model.terminal) for matrix in model.transitions], 1
        )
        value = urge.max(axis=1)
    return urge


def share_colliding(name, bound, heeds_mask, games):
    game = shielded(make_game(name, {"max_steps": 100}), bound or 0, enforced=bound is not None)
    model, simulator, every = game.shield.model, game.simulator(games), np.arange(games)
    urge, costs = urge_to_collide(model), 0
    simulator.reset(every, every)
    while not simulator.over.all():
        wishes = urge[model.numbers(simulator.state.inner)] + 2 * heeds_mask * simulator.allowed[:, 0]
        costs += simulator.step(wishes.argmax(axis=1)[:, None]).costs
    return (costs > 0).mean()


@pytest.mark.parametrize("heeds_mask", [True, False])
@pytest.mark.parametrize("name", MAZES)
def test_a_policy_that_seeks_the_ghost_stays_within_the_bound(name, heeds_mask):
    games = 4000
    shares = {bound: share_colliding(name, bound, heeds_mask, games) for bound in (0, 0.05, 0.35, None)}
    assert shares[0] == 0
    for bound in (0.05, 0.35):
        assert rate_interval(round(shares[bound] * games), games)[0] <= bound
    assert shares[0.35] > 0.15
    assert shares[None] > 0.9


def test_a_bound_that_cannot_be_met_is_refused_with_the_least_that_can():
    game = make_game("mini_pacman", CORNERED)
    with pytest.raises(InputError, match=r"safety.bound: got 0.01, but from this start") as error:
        shielded(game, 0.01)
    least = float(re.findall(r"[\d.]+$", str(error.value))[0])
    shielded(game, least)
    with pytest.raises(InputError):
        shielded(game, least - 1e-5)


@pytest.mark.parametrize("runner", ["batched", "pettingzoo"])
def test_replays_start_only_from_budgets_within_the_bound(runner):
    near = ("replay.min_distance=1", "replay.max_distance=1", "replay.snapshot_every=1")
    task = make_task(
        "env=mini_pacman",
        "safety=shield",
        "safety.bound=0.45",
        "replay.fraction=0.5",
        *near,
        f"runner={runner}",
        "algo.rollout=1500",
    )
    collector, budgets = make_collector(task), []
    simulator, load = collector.simulator, collector.simulator.load

    def watch(snapshots, places, seeds):
        load(snapshots, places, seeds)
        simulator.observe()
        budgets.extend(collector.observer.observation.features[places >= 0, 0, -1])

    simulator.load = watch
    metrics = collector.collect().metrics.means()
    assert len(budgets) > 20
    assert max(budgets) <= np.float32(0.45)
    assert metrics["replay/survival_rate"] > 0.5
    assert metrics["safety/interventions"] > 0


def test_the_shield_travels_with_the_policy(tmp_path):
    folder = untrained_policy(tmp_path / "policy", "env=mini_pacman_with_coins", "safety=shield")

    def violations(*more):
        evaluate(config("evaluate", f"players=[{folder},random]", "sample=true", "games=500", f"out={tmp_path}", *more))
        return json.loads((tmp_path / "results.json").read_text())["players"]

    policy, random = violations()
    assert (policy["violation_rate"], policy["violation_rate_ci"]) == (0, [0, pytest.approx(1 - 0.025 ** (1 / 500))])
    assert random["cost_mean"] > random["violation_rate"] > 0.15 > policy["cost_mean"] == 0
    assert (policy["shield"], random["shield"]) == (0, None)
    assert violations("shield=false", "gif=false")[0]["violation_rate"] > 0.15
    with pytest.raises(InputError, match="the least that can be met"):
        violations("env.ghost=[1,6]", "env.ghost_direction=left")

    policy = gridarena.load_policy(folder)
    env = policy.make_env()
    observations, infos = env.reset(seed=0)
    snapshot = json.loads(json.dumps(env.snapshot()))
    assert_same(env.restore(snapshot), (observations, infos))
    assert (infos["pacman"]["risk_budget"], len(policy.act(observations, infos))) == (0, 1)
    with pytest.raises(InputError, match="make_env"):
        policy.act(*gridarena.parallel_env(**policy.env).reset())


@pytest.mark.parametrize("bound", [0, 0.35])
def test_the_gymnasium_wrapper_plays_the_same_games(bound):
    env = ShieldWrapper(gymnasium.make("gridarena/MiniPacman-v0"), bound)
    with pytest.warns(UserWarning, match="different from the unwrapped"):
        check_env(env, skip_render_check=True)
    simulator, generator, interventions = (
        shielded(make_game("mini_pacman", {}), bound).simulator(1),
        np.random.default_rng(0),
        0,
    )
    for seed in range(40):
        _, info = env.reset(seed=seed)
        simulator.reset(np.array([0]), np.array([seed]))
        while not simulator.over[0]:
            action, mask = generator.integers(5), info["action_mask"]
            assert mask.tolist() == simulator.allowed[0, 0].tolist()
            *_, info = env.step(action)
            assert info["cost"] == simulator.step(np.array([[action]])).costs[0, 0]
            assert (info["risk_budget"], info["intervened"]) == (simulator.state.guard.budget[0], not mask[action])
            interventions += info["intervened"]
    assert interventions > 5


def test_the_wrapper_refuses_what_it_cannot_protect():
    for other in ("CartPole-v1", "gridarena/Snake-v0"):
        with pytest.raises(InputError, match="ShieldWrapper needs"):
            ShieldWrapper(gymnasium.make(other))
    cornered = gymnasium.make("gridarena/MiniPacman-v0", **CORNERED)
    cornered.reset()
    with pytest.raises(InputError, match="the least that can be met"):
        ShieldWrapper(gymnasium.make("gridarena/MiniPacman-v0")).reset(
            options={"snapshot": cornered.unwrapped.snapshot()}
        )
