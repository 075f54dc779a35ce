"""Whether a saved policy draws its actions or takes the likeliest."""

import json

import gymnasium
import pytest
from gymnasium import spaces

import gridarena
from tests.custom.support import custom
from tests.support import TINY, make_task


class Zigzag(gymnasium.Env):
    """It shows nothing, and pays for each change of action. A fixed action earns 0, and a coin 4.5."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.played = []
        return 0, {}

    def step(self, action):
        self.played.append(action)
        return 0, float(len(set(self.played[-2:])) == 2), len(self.played) == 10, False, {}


ZIGZAG = ("env=custom", "env._target_=tests.training.test_sampling.Zigzag")


@pytest.mark.parametrize("interims", ["evaluation.every_seconds=null", "evaluation.every_steps=1024"])
@pytest.mark.parametrize(("env", "samples", "least"), [(ZIGZAG, True, 4), (custom("Solitaire"), False, 4)])
def test_it_plays_in_the_way_that_is_stronger(tmp_path, interims, env, samples, least):
    run = gridarena.train(*TINY, *env, interims, "stop.steps=2048", "evaluation.games=100", f"run_dir={tmp_path}")
    assert run.policy.description.sample == samples
    assert json.loads((tmp_path / "evaluation.json").read_text())["players"][0]["return_mean"] >= least
    if "every_steps" in interims:
        assert gridarena.load_policy(tmp_path / "best").description.sample == samples
    assert gridarena.train(f"run_dir={tmp_path}").policy.description.sample == samples


def test_what_is_typed_holds(tmp_path):
    run = gridarena.train(*TINY, *ZIGZAG, "evaluation.sample=false", "stop.steps=1", f"run_dir={tmp_path}")
    assert (run.policy.description.sample, run.metrics[-1]["eval/return_mean"]) == (False, 0)


@pytest.mark.parametrize(
    ("typed", "sample"),
    [
        (("env=mini_pacman", "safety=lagrangian"), True),
        (("env=mini_pacman", "safety=shield"), True),
        (("env=solo_snake",), True),
        (custom("SecretNim"), True),
        (custom("Duel"), True),
        (custom("Duel", "algo=pqn"), "auto"),
        (("env=mini_pacman",), "auto"),
    ],
    ids=str,
)
def test_a_budget_for_cost_or_hidden_information_leaves_no_choice(typed, sample):
    assert make_task(*typed).config.evaluation.sample == sample
