"""Ways to run the GPU's path, with a GPU and without."""

import contextlib
from unittest import mock

import numpy as np
import torch

from gridarena.envs.sim import kernels
from gridarena.models.device import TensorDevice
from gridarena.training.algorithms import Batch, Schedule
from gridarena.training.collect.league import League
from tests.support import make_collector, make_task, rows_of

CPU_TENSORS = TensorDevice(torch.device("cpu"))
_RETRIES = ("replay.fraction=0.25", "replay.snapshot_every=2", "replay.min_distance=1", "replay.max_distance=4")
_LEAGUE = ("opponents.self_play=0.3", "opponents.past_policies=1", "opponents.blunders=0.3")
# Between them they have every compiled game, view and scripted player, the shield, the league and failure replay.
SETUPS = {
    "battlesnake": (
        *("env.size=[6,6]", "env.territory=true", "env.three_actions=true", "env.max_steps=9", "frame_stack=2"),
        *(*_LEAGUE, "opponents.scripted=[random,greedy,flood_fill]", *_RETRIES, "algo.team_credit=1"),
        *("algo.teacher=champion:battlesnake", "opponents.teammates=[flood_fill,past]"),
    ),
    "battlesnake colors": ("env.size=[5,5]", "env.view=colors", "algo.critic=central", "algo.policies=per_team"),
    "battlesnake qmix": ("env.size=[5,5]", "algo=qmix", "model=gru", "model._gru_=4", *_LEAGUE, *_RETRIES),
    "official_battlesnake": (
        *("env=official_battlesnake", "env.width=7", "env.height=7", "env.num_snakes=3", "env.max_steps=12"),
        *("env.ruleset=wrapped", "env.map=royale", "env.shrink_every=2", "env.hazard_damage=40", *_LEAGUE),
        *("opponents.scripted=[flood_fill]", *_RETRIES),
    ),
    "ffa_snake": (
        "env=ffa_snake",
        "env.preset=small",
        "env.view=planes",
        *_LEAGUE,
        *_RETRIES,
        "algo.normalise_returns=true",
    ),
    "solo_snake": (
        "env=solo_snake",
        "env.width=4",
        "env.height=4",
        "env.start_length=9",
        "env.bearings=true",
        *_RETRIES,
    ),
    "mini_pacman": ("env=mini_pacman", "env.view=state", "env.max_steps=9", "safety=lagrangian"),
    "mini_pacman_with_coins": ("env=mini_pacman_with_coins", "env.view=planes", "env.max_steps=9", *_RETRIES),
    "pacman_with_coins": ("env=pacman_with_coins", "safety=shield", "safety.bound=0.3", "env.max_steps=9", *_RETRIES),
}


def rollouts(setup, device, *overrides, count=3, where="cpu"):
    """All that some rollouts give: their rows and summaries, and at the end the loss and the collector's state."""
    task = make_task(*SETUPS[setup], "algo.precision=float32", "algo.rollout=8", "replay.max_steps=5", *overrides)
    collector, league, played = make_collector(task, device=device, where=where), League(task.config.opponents), []
    league.recruit(lambda: [network.weights() for network in collector.networks], 0)
    for _ in range(count):
        steps, _, metrics, scores, *rest = collector.collect(league.opponents())
        played.append((rows_of(collector, collector.trajectory.steps.observed), steps, metrics.sums, scores.sums, rest))
    trajectory, seats = collector.trajectory.map(torch.as_tensor), torch.ones(len(collector.teams), dtype=bool)
    batch = Batch(collector.networks[0], trajectory, seats.to(where), collector.teams, lambda tensor: tensor)
    columns = task.algorithm().samples(batch, schedule := Schedule(0, 0, 0)).columns
    played.append(float(task.algorithm().loss(batch, columns, schedule)[0]) / len(columns["rows"]))
    return played, collector.state()


def assert_alike(first, second):
    """The same, but for the last digits of what a network has worked out from batches of other sizes."""
    if isinstance(first, dict | list | tuple):
        assert len(first) == len(second)
        for key in first if isinstance(first, dict) else range(len(first)):
            assert_alike(first[key], second[key])
    elif np.asarray(first).dtype.kind == "f":
        np.testing.assert_allclose(first, second, atol=2e-5)
    else:
        np.testing.assert_equal(first, second)


@contextlib.contextmanager
def launching(launch):
    """Every kernel goes through `launch(rows, kernel, arguments, real_launch)`."""
    real = kernels.launch
    with mock.patch.object(kernels, "launch", lambda *arguments: launch(*arguments, real)):
        yield
