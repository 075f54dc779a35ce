import pytest

from gridarena import InputError
from gridarena.cli import CONFIGS
from gridarena.training.config import TrainConfig
from gridarena.training.task import Task
from tests.support import config, make_task

ECHO = ("env=custom", "env._target_=tests.toys.Echo", "runner=pettingzoo")


@pytest.mark.parametrize("experiment", sorted(path.stem for path in (CONFIGS / "experiment").glob("*.yaml")))
def test_every_experiment_is_a_valid_config(experiment):
    task = Task(TrainConfig.parse(config("train", f"experiment={experiment}")))
    assert len(task.first_weights()) == task.networks


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["sed=1"], "sed: unknown key. Did you mean seed"),
        (["algo.learning_rate=1"], "algo.learning_rate: unknown key.*Allowed: games, rollout"),
        (["env.teams=3"], "env.teams: unknown key.*teams_count"),
        (["algo.lr=fast"], "algo.lr: got 'fast', but it should be a valid number"),
        (["frame_stack=0"], "frame_stack: got 0.*greater than or equal to 1"),
        (["runner=fast"], "runner: got 'fast'.*'batched' or 'pettingzoo'"),
        (["stop.seconds=-1"], "stop.seconds: got -1"),
        (["env.size=[3,3]"], r"env: size=\[3, 3\] is too small"),
        (["cluster.cpus=9999"], r"cluster.cpus: got 9999, but this machine allows 1 to \d"),
        (["algo.games=60000", "algo.rollout=10000"], "algo.games x algo.rollout"),
        (["evaluation.opponents=[smart]"], "evaluation.opponents: .*allowed: random, greedy, flood_fill"),
        (["evaluation.env.view=planes"], "evaluation.env: .*changes what the network sees"),
        (["cluster.address=ray://head:10001"], "cluster.address: .*the head's host:port"),
        (["cluster.overlap=true"], "overlap needs another process"),
        (["cluster.runners=999"], "cluster.runners: got 999"),
        (["mirror=s3://key:secret@bucket/run"], "^mirror: a key in the URI would be stored[^@]*$"),
        (["curriculum=[{until_steps:9,env:{view_radius:2}}]"], "curriculum.0.env: .*changes what the network sees"),
        (["curriculum=[{until_steps:9,env:{sise:2}}]"], "curriculum.0.env.sise: unknown key"),
        (["curriculum=[{until_steps:9,env:{}},{until_steps:9,env:{}}]"], "larger than the one before"),
        (["env.territory=true", "env.head_color=false"], "gives the heads away"),
        (["wandb.project=a/b"], "wandb.project: got 'a/b'"),
        (["opponents=league", "env.teams_count=1"], "only opponents=self_play"),
        (["opponents.past_policies=0"], "opponents: self_play is below 1"),
        (["replay.min_distance=50"], "replay: min_distance=50"),
        (
            ["env=solo_snake", "evaluation.games=5", "env.hunger_per_length=null"],
            "env.hunger_per_length: with no limit",
        ),
        (["env=mini_pacman", "safety.method=lagrangian", "safety.budget=0.1"], "safety.multiplier_lr is missing"),
        (["env.size=[128,128]", "replay.fraction=0.2", "replay.pool_size=1000000"], "replay.pool_size"),
        ([*ECHO, "env._target_=tests.toys.UnsavableEcho"], "a snapshot holds a Generator"),
        ([*ECHO, "runner=batched"], "only runner=pettingzoo"),
        ([*ECHO, "env.colour=1"], "refused the options.*colour"),
        ([*ECHO, "env._teams_=[0,2]"], "env._teams_"),
        ([*ECHO, "replay.fraction=0.2"], r"replay.fraction: .*no snapshot\(\) and restore\(\)"),
        ([*ECHO, "env._target_=mpe2.simple_v3.env"], "should make a PettingZoo ParallelEnv"),
        ([*ECHO, "env._target_=mpe2.simple_v3.parallel_env", "env.continuous_actions=true"], "only Discrete"),
        ([*ECHO, "env._target_=mpe2.simple_adversary_v3.parallel_env"], "different observation spaces"),
    ],
)
def test_bad_configs_name_the_key_and_what_is_allowed(overrides, message):
    with pytest.raises(InputError, match=message):
        make_task(*overrides)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["train", "env.sise=3"], 2, "env.sise: unknown key. Did you mean size?"),
        (["train", "cluster.gpus=64"], 2, "cluster.gpus: got 64"),
        (["train", "env=chess"], 1, "battlesnake"),
        (["train", "model=custom"], 2, "model._target_"),
        (["train", "seed=${nothing}"], 2, "seed: Interpolation key 'nothing' not found"),
        (["train", "stop=5"], 2, "stop: got 5"),
        (["evaluate"], 2, "players"),
        (["tarin"], 2, "the commands are train, evaluate"),
    ],
)
def test_the_command_refuses_without_a_traceback_and_makes_nothing(commands, arguments, status, message):
    assert message in commands.run(*arguments, status=status).stderr
    assert [path.name for path in commands.folder.iterdir()] == ["home"]


def test_a_budget_in_steps_is_not_cut_short_by_the_default_time():
    assert make_task("stop.steps=1000").config.stop.progress(500, seconds=1e6) == 0.5
    assert make_task("stop.steps=1000", "stop.seconds=10").config.stop.progress(500, seconds=9) == 0.9
    assert make_task().config.stop.progress(10**9, seconds=90) == 0.5


@pytest.mark.parametrize("name", ["1.10", "2026_12_25", "1e-3", "true", "my runs/été (1)"])
def test_paths_stay_as_they_were_typed(name):
    assert config("train", f"run_dir={name}")["run_dir"] == name
    assert config("evaluate", f"players=[{name}, greedy]")["players"] == [name, "greedy"]


def test_a_preset_displaces_the_values_of_the_old_one():
    judged = make_task("env=ffa_snake", "evaluation.env.preset=large", "evaluation.env.num_apples=1").judged_on
    assert (judged.options.width, judged.options.max_turns, judged.options.num_apples) == (15, 250, 1)


@pytest.mark.parametrize(
    ("overrides", "threads"),
    [
        ((), 1),
        (("cluster.cpus=2",), 2),
        (("model.hidden=[512]",), 4),
        (("model=cnn",), 4),
        (("model=cnn", "cluster.runners=5", "cluster.overlap=true"), 3),
    ],
)
def test_only_a_large_network_gets_more_threads_unasked(monkeypatch, overrides, threads):
    for module in ("task", "checks"):
        monkeypatch.setattr(f"gridarena.training.{module}.available_cpus", lambda: 8)
    assert Task(TrainConfig.parse(config("train", *overrides))).threads == threads


def test_a_third_party_cost_is_found_though_reset_gives_none():
    assert make_task(*ECHO, "safety=lagrangian").source.has_costs


def test_an_experiment_file_of_ones_own(commands):
    (folder := commands.folder / "mine/experiment").mkdir(parents=True)
    content = "# @package _global_\r\nframe_stack: 99\r\n"
    (folder / "plain.yaml").write_bytes(content.encode())
    (folder / "marked.yaml").write_bytes(content.encode("utf-8-sig"))
    for name, message in (("plain", "frame_stack: got 99"), ("marked", "byte-order mark")):
        assert message in commands.run("train", "--config-dir", "mine", f"experiment={name}", status=2).stderr
    (folder / "tabs.yaml").write_text("algo:\n\tlr: 1\n")
    assert 'tabs.yaml", line 2' in commands.run("train", "--config-dir", "mine", "experiment=tabs", status=1).stderr
