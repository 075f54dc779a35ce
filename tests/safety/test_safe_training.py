import json

import numpy as np
import pytest

from gridarena import InputError
from gridarena.machine import available_cpus
from gridarena.training.algorithms.lagrangian import next_multiplier
from tests.support import TINY, collected, make_task, metrics_of


def test_the_multiplier_follows_the_cost_and_stays_finite():
    settings = "safety.budget=1", "safety.margin=0.5", "safety.multiplier_lr=0.1", "safety.multiplier_rise=null"
    safety = make_task("env=mini_pacman", "safety=lagrangian", *settings).config.safety
    assert [next_multiplier(1.0, cost, safety) for cost in (None, 0.5, 1.5, 0.0, 1e300)] == [1, 1, 1.1, 0.95, 3]
    assert next_multiplier(0.01, 0.0, safety) == 0
    slow = safety.model_copy(update={"multiplier_rise": 0.02})
    assert [next_multiplier(1.0, cost, slow) for cost in (0.6, 1.5, 0.0)] == [1.01, 1.02, 0.95]


def test_cost_has_its_own_targets():
    task = make_task(
        "env=mini_pacman", "safety=lagrangian", "algo.gamma=1", "algo.gae_lambda=1", "algo.rollout=100", "algo.games=64"
    )
    first_episodes = collected(task)["targets"][:64]
    ended_at_the_exit = np.abs(first_episodes - first_episodes.round()).max(axis=1) < 1e-4  # the rest bootstrap
    assert ended_at_the_exit.sum() > 40
    assert first_episodes[ended_at_the_exit].round().max(axis=0)[0] == 1
    assert first_episodes[ended_at_the_exit].round().max(axis=0)[1] > 1  # food comes once, collisions more often


def test_the_three_methods_in_real_runs(commands):
    game = (
        "env=mini_pacman_with_coins",
        "algo.games=128",
        "stop.steps=400000",
        "evaluation.games=300",
    )
    noting = ("hydra.callbacks.noting._target_=tests.toys.NotingObjectives", "objective=final/return_mean")
    commands.run(
        "train", "-m", *TINY, *game, "safety=none,lagrangian,shield", "run_dir=runs", f"+{noting[0]}", noting[1]
    )
    runs = [commands.folder / "runs" / job for job in "012"]
    plain, lagrangian, shield = (json.loads((run / "evaluation.json").read_text())["players"][0] for run in runs)
    assert plain["violation_rate"] > 3 * lagrangian["violation_rate"] >= shield["violation_rate"] == 0
    assert min(lagrangian["return_mean"], shield["return_mean"]) > 12
    returned = json.loads((commands.folder / "objectives.json").read_text())
    assert returned == [each["return_mean"] for each in (plain, lagrangian, shield)]
    plain, lagrangian, shield = map(metrics_of, runs)
    spans = [(lines[0]["time"], lines[-1]["time"]) for lines in (plain, lagrangian, shield)]
    assert max(sum(first <= start <= last for first, last in spans) for start, _ in spans) <= available_cpus()
    totals = [line["safety/collisions"] for line in plain]
    assert totals == sorted(totals)
    assert totals[-1] > 1000
    assert max(line["safety/multiplier"] for line in lagrangian) > 0.1
    assert shield[-1]["safety/collisions"] == 0
    assert any(line.get("safety/interventions", 0) > 0 for line in shield)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["safety=shield"], "needs a game with an exact model"),
        (["safety=lagrangian"], "needs a game with costs"),
        (["env=pacman", "safety.bound=0.1"], "safety.bound applies only with safety=shield"),
        (["env=pacman", "safety=shield", "safety.bound=1.5"], "safety.bound: got 1.5"),
        (["env=pacman", "safety=lagrangian", "safety.budget=-1"], "safety.budget: got -1"),
    ],
)
def test_bad_configs(overrides, message):
    with pytest.raises(InputError, match=message):
        make_task(*overrides)
