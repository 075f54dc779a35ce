"""`eval/strength` in a contest."""

import io
import json
import threading
from typing import ClassVar

import numpy as np
import pytest
from gymnasium import spaces

import gridarena
from gridarena.archive import pack, unpack
from gridarena.evaluation.statistics.ratings import ELO_PER_LOGIT, Rating, expected_score, performance
from gridarena.evaluation.tournament import threads
from gridarena.evaluation.tournament.matches import unwatched
from gridarena.training.assessment import assess
from gridarena.training.initialization import initial_weights
from gridarena.training.runs.progress import Progress
from gridarena.training.strength import Scale
from tests.custom.envs import Quiz
from tests.support import TINY, make_task

ELO_A_LEVEL = 200


class Darts(Quiz):
    """Each picks how well to throw, and a level is worth exactly `ELO_A_LEVEL`."""

    possible_agents: ClassVar = ["player_0", "player_1"]
    actions = spaces.Discrete(10)

    def __init__(self):
        super().__init__(rounds=1)

    def step(self, actions):
        lead = ELO_A_LEVEL * (actions["player_0"] - actions["player_1"])
        prize = 1.0 if self.generator.random() < expected_score(lead) else -1.0
        observations, _, *rest = super().step(actions)
        return observations, {"player_0": prize, "player_1": -prize}, *rest


class Level0:
    def act(self, observation, info):
        return 0


class Level1:
    def act(self, observation, info):
        return 1


DARTS = "env=custom", f"env._target_={__name__}.Darts", "env._teams_=[0,1]"
ANCHORS = f"evaluation.opponents=[python:{__name__}.Level0,python:{__name__}.Level1]"


def strengths(levels, judged_at, seed=0):
    """Of a run whose policy has these levels after its updates. It is stored and read again after each."""
    task = make_task(*DARTS, ANCHORS, "evaluation.interim_games=200", "evaluation.sample=false", f"seed={seed}")
    (weights,), scale, found, last = initial_weights(task), Scale(task), [], 0
    for update, level in enumerate(levels, start=1):
        policy = task.policy([weights | {"actor.bias": np.float32(100 * np.eye(10)[level])}])
        scale.follow(lambda policy=policy: policy, update, last)
        if update in judged_at:
            found.append(assess(task, scale, [policy], update, 200, [seed, update], unwatched))
            scale, last = Scale(task, unpack(pack(scale.state()))), update
    return found, scale


def holds(assessment, truth):
    low, high = assessment.interval
    return low < truth < high


def test_it_stays_flat_while_nothing_is_learnt():
    found, scale = strengths([3] * 30, judged_at=range(1, 31))
    assert scale.milestone_count == 1
    values = np.array([each.strength for each in found])
    assert sum(holds(each, values.mean()) for each in found) >= 28
    assert abs(values[20:].mean() - values[1:10].mean()) < 30


def test_it_goes_on_rising_when_the_anchors_are_beaten():
    found, scale = strengths(range(10), judged_at=range(1, 11))
    assert found[-1].rows[1]["win_rate"] == found[-2].rows[1]["win_rate"] == 1
    assert list(scale.anchors.values()) == [0, pytest.approx(ELO_A_LEVEL, abs=70)]
    assert (np.diff([each.strength for each in found]) > 80).all()
    assert holds(found[-1], 9 * ELO_A_LEVEL)


def test_a_quick_and_a_slow_learner_share_a_scale():
    """Judged only at its end, the quick one has left the anchors too far behind for any game to tell how far."""
    (quick,), ours = strengths([3] * 4 + [5] * 12 + [7] * 48 + [9], judged_at=[65], seed=1)
    (*_, slow), theirs = strengths(range(9), judged_at=range(1, 10), seed=2)
    assert ours.anchors == theirs.anchors
    assert holds(quick, 9 * ELO_A_LEVEL)
    assert holds(slow, 8 * ELO_A_LEVEL)
    assert quick.strength > slow.strength


@pytest.mark.parametrize("shared_luck", [0, 1])
def test_the_interval_covers_the_truth(shared_luck):
    generator, truths, covered = np.random.default_rng(0), np.array([0, 350, 600]), []
    for _ in range(400):
        luck = generator.logistic(size=(1 if shared_luck else 3, 100)) * ELO_PER_LOGIT
        leads = (500 - truths[:, None] + luck > 0).astype(float)
        rated = [Rating(0), Rating(350), Rating(generator.normal(600, 40), 40)]
        low, high = performance([leads[0], leads[1], leads[2][:40]], rated).interval
        covered.append(low < 500 < high)
    assert 0.93 <= np.mean(covered) < 0.995


def test_a_run_shows_it_once_keeps_its_best_and_shows_each_side(tmp_path, capsys):
    settings = *TINY, *DARTS, "evaluation.every_steps=2048", "evaluation.interim_games=40", "evaluation.games=40"
    run = gridarena.train(*settings, "algo.lr=0.01", "stop.steps=6144", f"run_dir={tmp_path}")
    judged = [line for line in run.metrics if "eval/strength" in line]
    assert all(line["eval/strength_low"] < line["eval/strength"] < line["eval/strength_high"] for line in judged)
    best = json.loads((tmp_path / "best/strength.json").read_text())
    assert best["strength"] == max(line["eval/strength"] for line in judged) > 200
    final = json.loads((tmp_path / "evaluation.json").read_text())
    assert final["anchors"] == {"random": 0}
    printed = capsys.readouterr().out
    assert printed.count("evaluation  strength ") == len(judged) == 3
    assert f"Strength {final['strength']:,.0f} ({final['strength_ci'][0]:,.0f} to " in printed
    assert "return of team_0" in printed
    assert "  return 0" not in printed


def test_an_old_evaluation_is_not_repeated_and_a_return_that_is_not_zero_stands_alone():
    progress = Progress(file=(text := io.StringIO()))
    line = {"agent_steps": 1, "game/return": 0.5, "game/team_0/return": 0.75, "game/team_1/return": 0.25}
    progress.show(line | {"seconds": 0, "eval/strength": 31.0, "eval/random/win_rate": 0.5}, 0.1)
    progress.show(line | {"seconds": 60}, 0.2)
    first, evaluation, second = text.getvalue().splitlines()
    assert evaluation.split("  ")[-3:] == [" evaluation", "strength 31", "wins v random 50%"]
    assert first.endswith("steps  return 0.500")
    assert second.endswith("steps  return 0.500")


def test_an_evaluation_is_the_same_on_any_number_of_cores(monkeypatch):
    monkeypatch.setattr(threads, "available_cpus", lambda: 3)
    monkeypatch.setattr(threads, "LEAST_GAMES_IN_A_THREAD", 10)
    task = make_task("evaluation.opponents=[random,greedy]")
    policy = task.policy(initial_weights(task), sample=True)

    def judged(learners):
        own, seen = task.with_config(task.config.with_values({"cluster.learners": learners})), set()
        found = assess(own, Scale(own), [policy], 0, 40, [0], lambda _: seen.add(threading.current_thread()))
        return found, seen

    (alone, here), (shared, others) = judged(1), judged(3)
    assert alone == shared
    assert here == {threading.current_thread()}
    assert len(others - here) > 1
