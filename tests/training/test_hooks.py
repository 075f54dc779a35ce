"""Hooks, in real runs of one process. Those of several Learners are in test_resume.py and test_cluster.py."""

import json
import threading

import numpy as np
import pytest
import torch
from ray.rllib.callbacks.callbacks import RLlibCallback
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import gridarena
from examples.reward_shaping import Freedom
from gridarena.training.collect.rollout import Rollout
from tests.hooks import Diary, Moves, Novelty, Prefer
from tests.support import TINY, assert_same, make_collector, make_task


def train(folder, *overrides, callbacks=()):
    quick = ("stop.steps=4000", "evaluation.every_seconds=null", f"run_dir={folder}")
    return gridarena.train(*TINY, *quick, *overrides, callbacks=callbacks)


def test_shaping_teaches_and_every_figure_keeps_the_games_own_reward(tmp_path):
    game = ("env=mini_pacman", "stop.steps=8000", "algo.lr=0.01", "algo.gamma=0", "algo.reward_scale=0.01")
    runs = [
        train(tmp_path / str(action), *game, "evaluation.games=20", callbacks=[Prefer(action), Moves])
        for action in (0, 1)
    ]
    first, second = (run.metrics[-1]["custom/first_action"] for run in runs)
    assert first > second + 0.15
    assert max(line.get("game/return", 0) for line in runs[0].metrics) <= 1
    assert json.loads((runs[0].path / "evaluation.json").read_text())["players"][0]["return_mean"] <= 1


def test_a_rollout_pairs_each_move_with_what_followed():
    """So the potentials of an episode that ends add up to minus the first."""
    (collector := make_collector(make_task("algo.rollout=300", "algo.games=4", "opponents=self_play"))).collect()
    rollout = Rollout.of(collector.trajectory, 0)
    added = Freedom(weight=1, gamma=1).shape_rewards(rollout) - rollout.rewards
    ends = rollout.terminated.int().argmax(dim=0)
    assert rollout.terminated.any(dim=0).all()
    sums = (added * (torch.arange(300)[:, None, None] <= ends)).sum(dim=0)
    np.testing.assert_allclose(sums, -rollout.observations.mask[0].sum(dim=-1), atol=1e-3)


def test_callbacks_hear_of_each_event_and_can_stop_a_run_which_then_resumes_exactly(tmp_path, capsys):
    settings = ("evaluation.games=4", "evaluation.every_seconds=1000", "stop.steps=6000", "tensorboard=true")
    whole = train(tmp_path / "whole", *settings, callbacks=[Novelty, Moves, Diary])
    part = train(tmp_path / "parts", *settings, callbacks=[Novelty(), Moves(), diary := Diary(stop_after=2)])
    assert len(part.metrics) == 2
    assert diary.events == ["000000000", "eval", "000000002", "final"]

    parts = train(tmp_path / "parts", *settings, callbacks=[Novelty, Moves, Diary])
    assert_same(parts.policy.weights, whole.policy.weights)
    counted = [line["iteration"] for line in whole.metrics]
    for name in ("custom/rollouts", "custom/iterations"):
        assert [line[name] for line in parts.metrics] == counted
    board = EventAccumulator(str(parts.path / "tensorboard")).Reload()
    logged = [(event.step, event.value) for event in board.Scalars("custom/rollouts")]
    assert logged == [(line["agent_steps"], line["iteration"]) for line in parts.metrics]

    train(tmp_path / "parts", *settings, callbacks=[Moves, Diary])
    assert "the run has had the hook Novelty, and goes on without it" in capsys.readouterr().err


def hook(base=object, **members):
    return type("Mine", (base,), members)


@pytest.mark.parametrize(
    ("callback", "message"),
    [
        (print, "should have one of the methods shape_rewards"),
        (hook(RLlibCallback, on_episode_end=print), "Mine.on_episode_end would never be called"),
        (hook(on_train_results=print), "Mine.on_train_results would never be called"),
        (hook(on_train_result=print, measure=print), "make two hooks of it"),
        (hook(measure=print, state=[1]), "Mine.state is checkpointed, and should be a dict"),
        (hook(measure=print, state={"a": object()}), "Mine.state holds a object"),
        (hook(measure=print, __init__=lambda self: setattr(self, "a", threading.Lock())), "is copied to each Learner"),
        (hook(measure=lambda *_: 1), "Mine.measure should return a dict"),
        (hook(measure=lambda *_: {"a": "b"}), "Mine.measure's 'a' should be numbers"),
        (hook(shape_rewards=lambda *_: None), "result should be numbers, and not a NoneType"),
        (hook(shape_rewards=lambda _, rollout: rollout.rewards[0]), r"\(16, 16, 4\), and not \(16, 4\)"),
        (hook(shape_rewards=lambda _, rollout: rollout.rewards / 0), "not finite"),
    ],
)
def test_a_bad_hook_is_refused_by_name(tmp_path, callback, message):
    with pytest.raises(gridarena.InputError, match=message):
        train(tmp_path, callbacks=[callback])


@pytest.mark.parametrize(
    ("overrides", "rates"),
    [
        (["algo.lr=1e-4", "algo.lr_final=3e-4"], [1e-4, 3e-4]),
        (["algo.lr=1e-3", "algo.lr_final_share=0.25"], [1e-3, 2.5e-4]),
    ],
)
def test_a_final_rate_is_a_number_or_a_share_of_the_first(tmp_path, overrides, rates):
    first, *_, last = train(tmp_path, "algo.anneal_steps=1000", *overrides).metrics
    assert [first["train/lr"], last["train/lr"]] == pytest.approx(rates)
