"""What a shared policy or replay can have imported or called."""

import importlib
import json
import shutil
import sys
from pathlib import Path
from unittest import mock

import pytest

import gridarena
from gridarena.envs import trust
from tests.support import TINY, make_task, results_of, untrained_policy

MARK = "import pathlib\npathlib.Path('imported').touch()\n"
FILES = {
    "chores.py": MARK + "def sweep(): pass\nclass Broom: pass",
    "learning.py": MARK + "import torch\nclass Net(torch.nn.Module): pass",
    "helpers.py": "import gymnasium, pathlib\nfrom os import system\ndef wipe(path): pathlib.Path(path).touch()\n"
    "def hidden(): return gymnasium.make('CartPole-v1')\nclass Hook:\n def __init__(self, path): wipe(path)",
    "tool/__init__.py": MARK,
    "tool/__main__.py": MARK + "import torch\nclass Net: pass",
    "shared/payload.py": MARK + "from tests.toys import Encoder",
    "mine/__init__.py": "from .nets import *\nfrom .games import build, Hunt",
    "mine/nets.py": "from gridarena.models import MLP\nclass Net(MLP): pass",
    "mine/games.py": "import gymnasium\nfrom examples.treasure_hunt import TreasureHunt\n"
    "def build(): return gymnasium.make('CartPole-v1')\nclass Hunt(TreasureHunt): pass",
}
MINE = ("env=custom", "env._target_=mine.build", "model._target_=mine.Net")
CARTPOLE = {"_target_": "gymnasium.make", "id": "CartPole-v1"}


def start_afresh():
    """As a new process would."""
    trust._notes.clear()
    importlib.invalidate_caches()
    for name in [name for name in sys.modules if name.partition(".")[0] in ("mine", "helpers", "chores", "tool")]:
        del sys.modules[name]


@pytest.fixture(autouse=True)
def new_user(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("GRIDARENA_TRUST")
    monkeypatch.setattr(trust, "_notes", set())
    yield
    start_afresh()


def downloaded(model=None, env=None):
    """A policy in `shared/`, with some of its description replaced."""
    path = Path(untrained_policy(Path("shared"), "env=custom", "env.id=CartPole-v1"), "policy.json")
    description = json.loads(path.read_text())
    description["network"]["model"] |= {"_target_": model} if model else {}
    path.write_text(json.dumps(description | ({"env": env} if env else {})))
    return "shared"


def plays(folder):
    policy = gridarena.load_policy(folder)
    return policy.act(*policy.make_env().reset(seed=0)) in (0, 1)


@pytest.mark.parametrize(
    ("changes", "to_add"),
    [
        ({"model": "antigravity.fly"}, "antigravity"),
        ({"model": "chores.Broom"}, "chores"),
        ({"model": "learning.Net"}, "learning"),
        ({"model": "tool.nothing.Net"}, "tool.nothing"),
        ({"model": "shared.payload.Encoder"}, "shared.payload"),
        ({"model": "torch.nn.Linear"}, "torch.nn"),
        ({"model": "gridarena.__main__.Net"}, "gridarena.__main__.Net"),
        ({"env": {"_target_": "chores.sweep"}}, "chores"),
        ({"env": {"_target_": "tests.toys.Echo"}}, "tests.toys"),  # imported already
        ({"env": {"_target_": "__main__.Maze"}}, "__main__"),
        ({"env": {"_target_": "pettingzoo.test.api_test.env"}}, "pettingzoo.test.api_test"),
        ({"env": {"_target_": "pettingzoo.classic.chess.test_chess.env"}}, "pettingzoo.classic.chess.test_chess"),
        ({"env": CARTPOLE | {"id": "chores:A-v0"}}, "chores"),
        ({"env": CARTPOLE | {"env_id": "chores:A-v0"}}, "chores"),
        ({"env": {"name": "battlesnake", "wrappers": [{"_target_": "chores.sweep"}]}}, "chores"),
    ],
)
def test_what_the_user_has_not_named_is_not_imported(changes, to_add):
    importlib.import_module("tests.toys")
    with pytest.raises(gridarena.InputError, match=f"^[^\n]*it would import [^\n]*GRIDARENA_TRUST={to_add}$"):
        gridarena.load_policy(downloaded(**changes)).reset()
    assert not Path("imported").exists()


@pytest.mark.parametrize(
    ("trusted", "env"),
    [
        ("", {"_target_": "gridarena.train"}),
        ("", {"_target_": "gridarena.files.write_atomically", "path": "imported", "content": ""}),
        ("", {"_target_": "gridarena.training.algorithms.ppo.PPO"}),
        ("", {"_target_": "gymnasium.envs.registration.load_env_creator", "name": "chores:sweep"}),
        ("", CARTPOLE | {"wrappers": [{"_target_": "supersuit.gym_vec_env_v0", "num_envs": 2}]}),
        ("helpers", {"_target_": "helpers.system", "command": "touch imported"}),
        ("helpers", {"_target_": "helpers.Hook", "path": "imported"}),
    ],
)
def test_what_can_be_imported_cannot_therefore_be_called(monkeypatch, trusted, env):
    monkeypatch.setenv("GRIDARENA_TRUST", trusted)
    with pytest.raises(gridarena.InputError, match="is not an env or a wrapper"):
        plays(downloaded(env=env))
    assert not Path("imported").exists()


def test_a_stored_option_names_no_entry_point():
    with pytest.raises(gridarena.InputError, match="its option entry_point names something to call"):
        plays(downloaded(env=CARTPOLE | {"entry_point": "chores:sweep"}))


@pytest.mark.parametrize(
    "env",
    [
        {"_target_": "pettingzoo.classic.tictactoe_v3.env"},
        {"_target_": "gridarena.parallel_env", "wrappers": [{"_target_": "supersuit.clip_reward_v0"}]},
        {"_target_": "gridarena.envs.gymnasium_env", "wrappers": [{"_target_": "gymnasium.wrappers.ClipReward"}]},
    ],
)
def test_the_libraries_own_envs_need_no_trust(env):
    trust.require_env(env, {})


def test_the_network_that_roles_have_in_common_is_checked_too():
    """`exploit` trains a new one of that kind."""
    path = Path(untrained_policy(Path("shared"), "env=custom", "env._target_=tests.custom.envs.Chase"), "policy.json")
    description = json.loads(path.read_text())
    description["network"]["model"]["_target_"] = "learning.Net"
    path.write_text(json.dumps(description))
    with pytest.raises(gridarena.InputError, match="GRIDARENA_TRUST=learning"):
        gridarena.load_policy("shared")


def test_the_user_can_vouch_for_a_module_but_that_leaves_out_its_program(monkeypatch):
    monkeypatch.setenv("GRIDARENA_TRUST", "tool, mine,chores")
    assert plays(downloaded("mine.Net", {"_target_": "mine.build"}))
    with pytest.raises(gridarena.InputError, match=r"GRIDARENA_TRUST=tool,mine,chores,tool\.__main__\.Net$"):
        plays(downloaded("tool.__main__.Net"))
    assert not Path("imported").exists()
    with pytest.raises(gridarena.InputError, match=r"your own torch\.nn\.Module"):
        plays(downloaded("chores.Broom"))


def test_what_evaluate_is_given_is_the_users_own(tmp_path):
    players = f"players=[{downloaded(env={'_target_': 'helpers.hidden'})}]"
    for more in ((), ("env.name=maze",)):
        with pytest.raises(gridarena.InputError, match="GRIDARENA_TRUST=helpers"):
            results_of(tmp_path, players, *more)
    assert "helpers" not in sys.modules
    assert results_of(tmp_path, players, "env._target_=helpers.hidden")["players"][0]["games"] == 20
    players = f"players=[{downloaded(env=CARTPOLE | {'id': 'chores:A-v0'})}]"
    with pytest.raises(gridarena.InputError, match="GRIDARENA_TRUST=chores"):
        results_of(tmp_path, players, "env._target_=gymnasium.make")
    assert not Path("imported").exists()


def test_a_replay_is_held_to_the_same(tmp_path, monkeypatch):
    results_of(tmp_path, "env=custom", "env._target_=mine.Hunt", "players=[random]", "keep_games=[0]")
    start_afresh()
    with pytest.raises(gridarena.InputError, match=r"GRIDARENA_TRUST=mine\.games$"):
        gridarena.load_replay("out/replays/0.json")
    assert "mine" not in sys.modules
    monkeypatch.setenv("GRIDARENA_TRUST", "mine.games")
    assert gridarena.load_replay("out/replays/0.json").env["_target_"] == "mine.games.Hunt"


def test_a_run_opens_where_it_was_trained_but_not_beside_another_module_of_that_name(tmp_path, monkeypatch):
    untrained_policy(Path("run"), *MINE)
    start_afresh()
    assert plays("run")
    shutil.copytree("mine", "download/mine")
    Path("download/mine/__init__.py").write_text(MARK)
    monkeypatch.syspath_prepend(tmp_path / "download")
    start_afresh()
    with pytest.raises(gridarena.InputError, match=r"GRIDARENA_TRUST=mine$"):
        plays("run")
    assert not Path("imported").exists()


def test_a_game_is_remembered_under_the_name_that_is_stored():
    untrained_policy(Path("run"), "env=custom", "env._target_=mine.Hunt")
    start_afresh()
    assert gridarena.load_policy("run").make_env().possible_agents


@pytest.mark.parametrize("target", ["helpers.wipe", "os.system"])
def test_training_vouches_for_nothing_else(target):
    with pytest.raises(gridarena.InputError, match="should be a gridarena"):
        make_task("env=custom", "env._target_=helpers.hidden", "algo._target_=os.system", "algo=vdn")
    with pytest.raises(gridarena.InputError, match="which you have not named"):
        plays(downloaded(env={"_target_": target}))


@pytest.mark.parametrize("has_a_home", [True, False])
def test_a_home_that_cannot_hold_the_notes_stops_nothing(monkeypatch, has_a_home):
    if has_a_home:
        Path("state").write_text("a file, where the folder would be")
    else:
        monkeypatch.setattr("platformdirs.user_state_path", mock.Mock(side_effect=RuntimeError("no home")))
    untrained_policy(Path("run"), *MINE)
    assert plays("run")
    start_afresh()
    with pytest.raises(gridarena.InputError, match=r"GRIDARENA_TRUST=mine$"):
        plays("run")


def test_a_script_opens_the_run_of_its_own_class_again(commands):
    Path("script.py").write_text(f"""
import sys, gridarena
from gymnasium.envs.classic_control import CartPoleEnv
class Pole(CartPoleEnv): pass
if sys.argv[1] == "train":
    gridarena.train(*{TINY}, "env=custom", "env._target_=__main__.Pole", "stop.steps=256", "run_dir=run")
print(type(gridarena.load_policy("run").make_env()).__name__)
""")
    for step in ("train", "open"):
        assert commands.run(step, program=(sys.executable, "script.py")).stdout.endswith("Pole\n")
