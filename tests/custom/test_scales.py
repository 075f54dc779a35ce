"""The units of an env's observations and rewards make no difference."""

import gymnasium
import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium import spaces

import gridarena
from gridarena.models.export import export
from gridarena.models.normaliser import RunningMoments
from tests.custom.envs import ANSWERS, Quiz
from tests.custom.support import trained
from tests.support import TINY, assert_same, config, results_of


class Meters(Quiz):
    """`Quiz` in other units."""

    def __init__(self, zero=0.0, unit=1.0, prize=1.0, shape=(ANSWERS,)):
        super().__init__()
        self.zero, self.unit, self.prize = zero, unit, prize
        self.observations = spaces.Box(-np.inf, np.inf, tuple(shape), np.float32)

    def show(self, agent):
        shown = np.resize(super().show(agent), self.observations.shape)
        return (self.zero + self.unit * shown).astype(np.float32)

    def mark(self, agent, action):
        return self.prize * super().mark(agent, action)

    def state(self):
        return self.show(None).ravel()


class Meter(gymnasium.Env):
    """`Meters` for one."""

    action_space = Quiz.actions

    def __init__(self, **units):
        self.meters = Meters(**units)
        self.observation_space = self.meters.observations

    def reset(self, seed=None, options=None):
        return self.meters.reset(seed)[0]["ann"], {}

    def step(self, action):
        return [part["ann"] for part in self.meters.step({"ann": action, "bob": 0})]


def env(name, **options):
    keys = (f"env.{key}={value}" for key, value in options.items())
    return "env=custom", f"env._target_=tests.custom.test_scales.{name}", *keys


@pytest.mark.parametrize(
    ("method", "units"),
    [
        ("algo=ppo", {"zero": 1e5, "unit": 300, "prize": 1e-7}),
        ("algo=ppo", {"unit": 1e-6, "prize": 1e6}),
        ("model=cnn", {"zero": 3000, "unit": -900, "shape": [4, 4]}),
        ("algo.critic=central", {"zero": -1e4, "unit": 50, "prize": 1e-7}),
        ("algo=pqn", {"zero": 1e5, "unit": 300, "prize": 1e-7}),
        ("algo=qmix", {"zero": 1e5, "unit": 300, "prize": 1e6}),
    ],
    ids=str,
)
def test_every_method_learns_in_any_units(tmp_path, method, units):
    trained(tmp_path, *env("Meters", **units), method, "algo.lr=0.003", iterations=20)
    policy = results_of(tmp_path, f"players=[{tmp_path}]", "sample=false")["players"][0]
    assert policy["return_mean"] == pytest.approx(4 * units.get("prize", 1), rel=1e-3)


def test_an_observation_that_never_varies_leaves_the_hidden_layers_alive(tmp_path):
    trained(tmp_path, *env("Meter", zero=7, unit=0), iterations=2)
    (weights,) = gridarena.load_policy(tmp_path).weights
    assert (weights["encoder.dense.of_values.bias"] != 0).mean() > 0.25


def test_without_normalisation_it_does_not(tmp_path):
    off = "algo.normalise_observations=false", "algo.lr=0.003"
    trained(tmp_path, *env("Meters", zero=1e5, unit=300), *off, iterations=20)
    assert results_of(tmp_path, f"players=[{tmp_path}]", "sample=false")["players"][0]["return_mean"] < 2


def test_the_statistics_go_with_a_resume_a_child_and_the_onnx_file(tmp_path):
    same = (*TINY, *env("Meter", zero=1e5, unit=300, prize=1e4), "algo.anneal_steps=4096", "algo.lr=0.01")
    whole = gridarena.train(*same, "stop.steps=2048", f"run_dir={tmp_path}/run")
    (before,) = whole.policy.weights
    (after,) = (policy := gridarena.train(*same, "stop.steps=4096", f"run_dir={tmp_path}/run").policy).weights
    assert (before["normaliser.planes.totals"][0] == 2048).all()
    assert (after["normaliser.planes.totals"][0] == 4096).all()
    np.testing.assert_allclose(after["normaliser.planes.mean"], 1e5 + 300 / ANSWERS, atol=15)

    child = gridarena.train(*same, "stop.steps=1", f"init_from={tmp_path}/run", f"run_dir={tmp_path}/child")
    assert child.metrics[0]["game/return"] > 3.5e4

    export(config("export", f"policy={tmp_path}/run", f"out={tmp_path}/policy.onnx"))
    seen = np.float32(1e5 + 300 * np.eye(ANSWERS))
    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    (chances,) = session.run(None, {"planes": seen, "mask": np.ones((ANSWERS, ANSWERS), bool)})
    assert chances.argmax(axis=1).tolist() == list(range(ANSWERS))
    np.testing.assert_allclose(chances, [policy.probabilities(row, {}) for row in seen], atol=1e-5)


def test_two_learners_share_their_statistics(commands):
    commands.run("train", *TINY, *env("Meter", unit=9), "cluster.learners=2", "stop.steps=1024", "run_dir=run")
    (weights,) = gridarena.load_policy(commands.folder / "run").weights
    assert_same(weights["normaliser.planes.totals"][0], np.full(ANSWERS, 1024))
    assert weights["normaliser.planes.totals"][1].sum() == pytest.approx(9 * 1024)


@pytest.mark.parametrize("seed", range(5))
def test_running_moments_are_those_of_all_values_and_ignore_a_constant(seed):
    generator, moments = np.random.default_rng(seed), RunningMoments(4)
    sizes = 10.0 ** generator.integers(-8, 9, 4)
    values = np.float32(sizes * (generator.normal(size=(600, 4)) * [1, 1, 1e-3, 0] + [0, 5, 1, 0.7]))
    for part in np.split(values, np.sort(generator.integers(600, size=5))):
        moments.follow(torch.from_numpy(part).split(64), lambda total: total)
    standard = moments(torch.from_numpy(values)).numpy()
    np.testing.assert_allclose(standard.mean(axis=0), 0, atol=1e-3)
    np.testing.assert_allclose(standard.std(axis=0), [1, 1, 1, 0], atol=1e-3)
