"""A user's env that calls `sys.exit` does not pass for a command's success."""

import re
import sys

import gymnasium
import numpy as np
import pytest

from examples.treasure_hunt import TreasureHunt
from gridarena import InputError
from gridarena.envs.registry import make_source
from tests.custom import envs
from tests.custom.support import HERE, source_of
from tests.support import TINY

QUITTER = """
import sys
from gymnasium.envs.classic_control import CartPoleEnv
class Pole(CartPoleEnv):
    def step(self, action):
        sys.exit(0)
"""


def leave(*arguments, **options):
    sys.exit(0)


def refused(who):
    return pytest.raises(InputError, match=f"^{re.escape(who)} called sys.exit\\(0\\)")


@pytest.mark.parametrize("method", ["__init__", "observation_space", "reset", "step", "close", "state"])
def test_in_a_method(monkeypatch, method):
    monkeypatch.setattr(envs.Quiz, method, leave)
    with refused(f"{HERE}.Quiz"):
        _ = source_of("Quiz").state_inputs


@pytest.mark.parametrize(
    ("method", "call"), [("render", lambda each: each.picture(0)), ("close", lambda each: each.close())]
)
def test_after_the_first_game(monkeypatch, method, call):
    simulator = source_of("Quiz").simulator(1)
    simulator.reset(np.arange(1), np.arange(1))
    monkeypatch.setattr(envs.Quiz, method, leave)
    with refused(f"{HERE}.Quiz"):
        call(simulator)


def test_in_a_wrapper_or_a_game(monkeypatch):
    monkeypatch.setattr(gymnasium.wrappers.ClipReward, "__init__", leave)
    with refused(f"gymnasium.wrappers.ClipReward, around {HERE}.Quiz,"):
        source_of("Quiz", wrappers=[{"_target_": "gymnasium.wrappers.ClipReward"}])
    monkeypatch.setattr(TreasureHunt, "__init__", leave)
    with refused("examples.treasure_hunt.TreasureHunt"):
        make_source({"_target_": "examples.treasure_hunt.TreasureHunt"})


def test_at_the_top_of_its_module(tmp_path, monkeypatch):
    (tmp_path / "unguarded.py").write_text("raise SystemExit(0)")
    monkeypatch.syspath_prepend(tmp_path)
    with refused("env._target_: the module of unguarded.Maze"):
        make_source({"_target_": "unguarded.Maze"})
    with refused("unguarded:Maze-v0"):
        make_source({"_target_": "gymnasium.make", "id": "unguarded:Maze-v0"})


def test_a_worker_that_ray_ends_within_a_step_is_not_the_envs_fault(monkeypatch):
    from ray._raylet import raise_sys_exit_with_custom_error_message as as_on_sigterm

    monkeypatch.setattr(envs.Quiz, "step", lambda *_: as_on_sigterm("SIGTERM", exit_code=1))
    with pytest.raises(SystemExit):
        source_of("Quiz")


@pytest.mark.parametrize(
    "command", [("train", *TINY), ("evaluate", "players=[random]"), ("check",)], ids=lambda c: c[0]
)
def test_a_command_fails_and_names_the_env(commands, command):
    (commands.folder / "quitter.py").write_text(QUITTER)
    stderr = commands.run(*command, "env=custom", "env._target_=quitter.Pole", status=2).stderr
    assert stderr.startswith("error: quitter.Pole called sys.exit(0)")
