"""What a shared policy can have imported or called."""

import json
import sys
from pathlib import Path

import pytest

import gridarena
from tests.support import untrained_policy

MARK = "import pathlib\npathlib.Path('imported').touch()\n"
FILES = {
    "chores.py": MARK + "def sweep(): pass\nclass Broom: pass",
    "learning.py": MARK + "import torch\ndef main(): pass",
    "helpers.py": "import gymnasium, pathlib\nfrom os import system\ndef wipe(path): pathlib.Path(path).touch()\n"
    "def hidden(): return getattr(gymnasium, 'make')('CartPole-v1')",
    "tool/__init__.py": MARK,
    "tool/__main__.py": MARK + "import torch\nclass Net: pass",
    "shared/payload.py": MARK + "from tests.toys import Encoder",
    "mine/__init__.py": "from .nets import *\nfrom .games import build",
    "mine/nets.py": "from gridarena.models import MLP\nclass Net(MLP): pass",
    "mine/games.py": "import gymnasium as gym\ndef build(): return _a()\ndef _a(): return gym.make('CartPole-v1')",
}


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Makes a policy in `shared/`, with some of its description replaced."""
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def store(model=None, env=None):
        path = Path(untrained_policy(tmp_path / "shared", "env=custom", "env.id=CartPole-v1"), "policy.json")
        description = json.loads(path.read_text())
        description["network"]["model"] |= {"_target_": model} if model else {}
        path.write_text(json.dumps(description | ({"env": env} if env else {})))
        return "shared"

    yield store
    for name in [name for name in sys.modules if name.partition(".")[0] in ("mine", "helpers", "chores")]:
        del sys.modules[name]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "antigravity.fly"}, "part of Python itself"),
        ({"model": "chores.Broom"}, "uses none of"),
        ({"model": "learning.main"}, "defines no class main"),
        ({"model": "tool.__main__.Net"}, "is a program"),
        ({"model": "tool.nothing.Net"}, "has no Python source"),
        ({"model": "shared.payload.Encoder"}, "came with it"),
        ({"model": "torch.nn.Linear"}, "your own torch.nn.Module"),
        ({"env": {"_target_": "chores.sweep"}}, "uses none of"),
        ({"env": {"_target_": "gymnasium.make", "id": "chores:A-v0"}}, "would import chores"),
        ({"env": {"name": "battlesnake", "wrappers": [{"_target_": "chores.sweep"}]}}, "would import chores"),
        ({"env": {"_target_": "helpers.wipe", "path": "imported"}}, "does not look like an env"),
        ({"env": {"_target_": "helpers.system", "command": "touch imported"}}, "does not look like an env"),
        ({"env": {"_target_": "gridarena.train"}}, "does not look like an env"),
    ],
)
def test_a_stored_name_runs_nothing_else(stored, changes, message):
    with pytest.raises(gridarena.InputError, match=message):
        gridarena.load_policy(stored(**changes)).make_env()
    assert not Path("imported").exists()


def test_a_users_real_network_and_env_open(stored):
    policy = gridarena.load_policy(stored("mine.Net", {"_target_": "mine.build"}))
    assert policy.act(*policy.make_env().reset(seed=0)) in (0, 1)


def test_a_call_that_evaluate_is_given_is_the_users_own(stored):
    policy, same = stored(env={"_target_": "helpers.hidden"}), ("games=2", "html=false", "gif=false", "out=out")
    with pytest.raises(gridarena.InputError, match="to allow that call"):
        gridarena.evaluate(policy, *same)
    assert gridarena.evaluate(policy, "env._target_=helpers.hidden", *same)["players"][0]["games"] == 2


def test_the_user_can_vouch_for_a_module(stored, monkeypatch):
    monkeypatch.setenv("GRIDARENA_TRUST", "other,chores")
    with pytest.raises(gridarena.InputError, match=r"your own torch\.nn\.Module"):
        gridarena.load_policy(stored("chores.Broom"))
    assert Path("imported").exists()
