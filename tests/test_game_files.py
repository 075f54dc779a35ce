"""What a game's file says is what trains, and a user's file is used or refused."""

import re
import shutil

import pytest
import yaml

from gridarena import InputError
from gridarena.config_files import CONFIGS
from gridarena.envs.registry import make_source
from gridarena.errors import InputWarning
from gridarena.keys import changed, flatten
from gridarena.training.checks import checked_task
from gridarena.training.config import TrainConfig
from tests.support import TINY, config

GLOBAL = "# @package _global_\n"
GAMES = sorted({path.stem for path in (CONFIGS / "env").glob("*.yaml")} - {"custom", "open_spiel"})
EDITS = {
    "size": [11, 11],
    "max_steps": 77,
    "approach_reward": 0.25,
    "hunger_per_cell": 7,
    "preset": "large",
    "width": 12,
    "height": 12,
    "num_apples": 2,
    "max_turns": 77,
    "ruleset": "wrapped",
    "map": "empty",
    "body_order": "inverse",
    "hidden": [24],
    "optimizer": "adam",
    "agent_direction": "left",
    "ghost_direction": "left",
}
CELLS = ("agent", "ghost", "food", "terminal")


def shipped(name):
    return yaml.safe_load((CONFIGS / f"{name}.yaml").read_text())


def save(folder, name, content):
    path = folder / f"{name}.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else GLOBAL + yaml.safe_dump(content))


def config_in(folder, command, *overrides):
    return config(command, f"hydra.searchpath=[file://{folder}]", *overrides)


def edited(key, value, game):
    """Another value that the key allows."""
    option = key.rpartition(".")[2]
    if option == "name":
        return {"pacman": "mini_pacman", "mini_pacman": "pacman"}.get(game, "chess")
    if option == "maze":
        return [row + "#" for row in make_source({"name": game}).config()["maze"]]
    if option == "view":
        others = {"official_battlesnake": "board", "solo_snake": "board", "mini_pacman": "egocentric"}
        return others.get(game, "planes")
    if option in CELLS:
        return [1, 2]
    if option in EDITS:
        return EDITS[option]
    if isinstance(value, bool) or option == "territory":
        return not value
    if isinstance(value, int):
        return value + 1
    return value / 2 or 0.125


@pytest.mark.parametrize("game", GAMES)
def test_an_edit_of_each_key_of_a_copy_is_in_the_run(tmp_path, game):
    original = shipped(f"env/{game}")
    for key, value in flatten(original).items():
        edit = edited(key, value, game)
        assert edit != value, key
        method = ["safety=lagrangian"] if key.startswith("safety.") else []
        save(tmp_path, "env/mine", changed(original, {key: edit}))
        given = TrainConfig.of_command(config_in(tmp_path, "train", "env=mine", "cluster.learners=1", *method))
        if edit == "chess":
            with pytest.raises(InputError, match="no game 'chess'"):
                checked_task(given)
            continue
        task = checked_task(given)
        run = task.config.plain() | {"env": task.source.config()}
        run["evaluation"]["env"] = task.judged_on.config()
        if key == "env.preset":  # the run has its values in its place
            assert run["env"]["width"] == 15
        else:
            assert flatten(run)[key] == edit, key


def test_a_run_of_a_copy_has_its_edits(commands):
    edits = {"env.food_reward": 0.3, "env.size": [7, 7], "evaluation.env.win_reward": 2.0, "algo.gamma": 0.9}
    edits |= {"opponents.blunders": 0.4, "replay.pool_size": 50}
    save(commands.folder, "mine/env/mysnake", changed(shipped("env/battlesnake"), edits))
    commands.run("train", "--config-dir", "mine", "env=mysnake", *TINY, "stop.steps=500", "run_dir=run")
    stored = flatten(yaml.safe_load((commands.folder / "run/config.yaml").read_text()))
    assert {key: stored[key] for key in edits} == edits
    assert (stored["replay.fraction"], stored["opponents.past_policies"]) == (0.5, 1)
    saved = yaml.safe_load((commands.folder / "run/policy/policy.json").read_text())["env"]
    assert (saved["food_reward"], saved["win_reward"], saved["size"]) == (0.1, 2.0, [7, 7])


@pytest.mark.parametrize("game", [*GAMES, "custom"])
def test_a_copy_trains_the_same(tmp_path, game):
    save(tmp_path, "env/mine", (CONFIGS / f"env/{game}.yaml").read_text())
    assert config_in(tmp_path, "train", "env=mine") == config("train", f"env={game}")


@pytest.mark.parametrize("game", GAMES)
def test_a_game_repeats_no_general_default(game):
    general = shipped("train") | {"algo": shipped("algo/ppo"), "replay": shipped("replay/default")}
    own = flatten(shipped(f"env/{game}"))
    assert [key for key, value in flatten(general).items() if key in own and own[key] == value] == []


def test_groups_and_typed_keys_override_the_game():
    given = config("train", "algo=pqn", "model=cnn", "opponents=self_play", "env.food_reward=2")
    assert (given["algo"]["lr"], given["model"]["hidden"], given["opponents"]["past_policies"]) == (3e-3, [128], 0)
    assert (given["env"]["food_reward"], given["evaluation"]["env"]["food_reward"]) == (2, 0.1)


@pytest.mark.parametrize("command", ["evaluate", "play", "check", "solve", "serve"])
def test_the_other_commands_take_only_the_game_with_its_own_rewards(command):
    players = ["players=[random]"] * (command == "evaluate")
    given = config(command, "env=battlesnake", "env.win_reward=3", *players)
    assert (given["env"]["food_reward"], given["env"]["approach_reward"], given["env"]["win_reward"]) == (0.1, None, 3)
    assert given.keys().isdisjoint({"algo", "model", "opponents", "replay", "evaluation"})


@pytest.mark.parametrize(
    "content",
    [
        changed(shipped("env/ffa_snake"), {"env.width": 9, "evaluation.env.preset": "large"}),
        {"defaults": ["battlesnake", "_self_", {"override /algo": "pqn"}], "env": {"food_reward": 5, "size": [7, 7]}},
    ],
)
def test_they_play_the_game_that_a_run_is_judged_on(tmp_path, content):
    save(tmp_path, "env/mine", content)
    task = checked_task(TrainConfig.of_command(config_in(tmp_path, "train", "env=mine")))
    assert make_source(config_in(tmp_path, "play", "env=mine")["env"]).config() == task.judged_on.config()


def test_a_flat_file_is_a_games_options(tmp_path):
    options = {"name": "battlesnake", "food_reward": 0.7}
    save(tmp_path, "env/mine", yaml.safe_dump(options))
    assert config_in(tmp_path, "play", "env=mine")["env"] == options
    with pytest.warns(InputWarning, match="none of its game's training settings"):
        assert config_in(tmp_path, "train", "env=mine")["env"] == options


@pytest.mark.parametrize(
    ("name", "old", "new", "key", "value"),
    [
        ("env/battlesnake", "food_reward: -0.06", "food_reward: 0.5", "env.food_reward", 0.5),
        ("algo/ppo", "clip: 0.2", "clip: 0.3", "algo.clip", 0.3),
        ("train", "seed: 0", "seed: 4", "seed", 4),
    ],
)
def test_a_file_with_a_shipped_name_takes_its_place(commands, name, old, new, key, value):
    save(commands.folder, name, (CONFIGS / f"{name}.yaml").read_text().replace(old, new))
    assert flatten(config_in(commands.folder, "train"))[key] == value
    printed = commands.run("train", "--config-dir", ".", "--cfg", "job").stdout
    assert flatten(yaml.safe_load(printed))[key] == value


def test_an_edit_of_a_general_file_wins_over_the_shipped_game_but_not_over_what_is_typed(tmp_path):
    text = (CONFIGS / "algo/ppo.yaml").read_text().replace("lr: 1.0e-3", "lr: 0.5").replace("gamma: auto", "gamma: 0.5")
    save(tmp_path, "algo/ppo", text.replace("lr_final: null", "lr_final: 0.25"))
    algo = config_in(tmp_path, "train", "algo.gamma=0.7")["algo"]
    assert algo == config("train")["algo"] | {"lr": 0.5, "lr_final": 0.25, "gamma": 0.7}
    assert config_in(tmp_path, "train", "experiment=battlesnake_plain")["algo"]["lr"] == 1.5e-3


def test_the_files_of_other_programs_are_passed_over(tmp_path):
    save(tmp_path, "train", "model: resnet\nseed: 4\ndataset: mnist\n")
    shutil.copy(tmp_path / "train.yaml", tmp_path / "config.yaml")
    with pytest.warns(InputWarning, match="train.yaml is not used"):
        assert config_in(tmp_path, "train") == config("train")


@pytest.mark.parametrize(
    ("command", "name", "content", "message"),
    [
        ("train", "train", "seed: 4\nalgo: {clip: 0.1}", "its defaults lack 'command'"),
        ("train", "env/battlesnake", "defaults: [battlesnake]", "names itself"),
        ("train", "env/battlesnake", "env: {name: battlesnake}", "should begin with '# @package _global_'"),
        ("play", "env/battlesnake", {"evaluation": {"env": None}}, "evaluation.env should hold"),
    ],
)
def test_a_file_that_cannot_take_effect_is_refused_by_name(tmp_path, command, name, content, message):
    save(tmp_path, name, content)
    with pytest.raises(InputError, match=f"{name}.yaml.*{re.escape(message)}"):
        config_in(tmp_path, command, "env=battlesnake")


def test_the_ray_preset_only_names_the_cluster():
    assert config("train", "cluster=ray") == config("train", "cluster.address=auto")
