"""An env whose rewards are all the same, until a policy has gone far from where it starts."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import gridarena
from tests.custom.support import trained


class Slope(gymnasium.Env):
    """One action of four climbs, and the others slide. Random play all but never reaches the top."""

    observation_space, action_space = spaces.Box(0, 100, (1,), np.float32), spaces.Discrete(4)

    def __init__(self, top=14, each_turn=-1.0, at_the_top=-1.0):
        self.top, self.each_turn, self.at_the_top = top, each_turn, at_the_top

    def reset(self, seed=None, options=None):
        self.height = self.turn = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.height, self.turn = max(0, self.height + (1 if action == 2 else -1)), self.turn + 1
        is_up = self.height == self.top
        reward = self.at_the_top if is_up else self.each_turn
        return np.float32([self.height]), reward, is_up, self.turn == 30 and not is_up, {}


def on_slope(folder, *options, iterations):
    settings = "env=custom", f"env._target_={__name__}.Slope", "algo.rollout=32", "algo.lr=0.003", "algo.epochs=4"
    figures = trained(folder, *settings, *options, iterations=iterations)
    return figures, gridarena.load_policy(folder).weights[0]["is_informed"].item()


@pytest.mark.parametrize("rewards", [(), ("env.each_turn=0", "env.at_the_top=1")], ids=["a toll", "a prize"])
@pytest.mark.parametrize("seed", range(2))
def test_it_finds_a_goal_that_random_play_does_not(tmp_path, rewards, seed):
    figures, is_informed = on_slope(tmp_path, *rewards, f"seed={seed}", iterations=20)
    assert is_informed
    assert figures["game/turns"] < 20


@pytest.mark.parametrize(
    ("each_turn", "at_the_top", "top", "expected"),
    [(0.1, 0.1, 99, False), (0.1, 0.1, 2, True), (0, 0, 2, False), (0, 1e-9, 2, True)],
)
def test_it_stops_seeking_at_the_first_sign_of_what_is_better(tmp_path, each_turn, at_the_top, top, expected):
    options = f"env.each_turn={each_turn}", f"env.at_the_top={at_the_top}", f"env.top={top}"
    assert on_slope(tmp_path, *options, iterations=2)[1] == expected


class Lock(gymnasium.Env):
    """Five turns at a small toll. Naming every lamp opens it, which random play does once in 1,024 episodes."""

    observation_space = action_space = spaces.Discrete(4)

    def __init__(self, prize=1.0, is_cut_off=False):
        self.prize, self.is_cut_off = prize, is_cut_off

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.turn = self.hits = 0
        self.lamp = self.np_random.integers(4)
        return self.lamp, {}

    def step(self, action):
        self.turn, self.hits = self.turn + 1, self.hits + (action == self.lamp)
        self.lamp, is_over = self.np_random.integers(4), self.turn == 5
        reward = self.prize * (self.hits == 5) - 0.01
        return self.lamp, reward, is_over and not self.is_cut_off, is_over and self.is_cut_off, {}


def on_lock(folder, *options, iterations):
    shape = "algo.games=16", "algo.rollout=32", "algo.minibatch=160", "algo.epochs=8", "algo.lr=0.001"
    returns = "algo.gamma=0.99", "algo.gae_lambda=0.95"
    settings = "env=custom", f"env._target_={__name__}.Lock", *shape, *returns, *options
    return trained(folder, *settings, iterations=iterations)


def test_episodes_that_all_end_alike_lead_the_policy_nowhere(tmp_path):
    on_lock(tmp_path, "env.prize=0", iterations=20)
    policy = gridarena.load_policy(tmp_path)
    assert np.array([policy.probabilities(lamp) for lamp in range(4)]) == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("is_cut_off", [False, True])
def test_a_rare_prize_is_learnt(tmp_path, is_cut_off):
    assert on_lock(tmp_path, f"env.is_cut_off={is_cut_off}", iterations=80)["game/return"] > 0.5


def test_regularisation_does_not_undo_a_rare_prize(tmp_path):
    lock = "env=custom", f"env._target_={__name__}.Lock", "algo.regularisation=0.2", "stop.steps=50000"
    run = gridarena.train(*lock, "wandb.mode=disabled", "evaluation.games=0", f"run_dir={tmp_path}")
    assert run.metrics[-1]["game/return"] > 0.5
