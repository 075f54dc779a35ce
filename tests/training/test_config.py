import pytest

from gridarena import InputError
from gridarena.config_files import CONFIGS
from gridarena.training.checks import checked_task
from gridarena.training.config import TrainConfig
from gridarena.training.initialization import initial_weights
from tests.support import config, make_task

ECHO = ("env=custom", "env._target_=tests.toys.Echo", "runner=pettingzoo")


@pytest.mark.parametrize(
    "experiment", sorted({path.stem for path in (CONFIGS / "experiment").glob("*.yaml")} - {"third_party"})
)
def test_every_experiment_is_a_valid_config_that_fits_a_laptop(experiment, monkeypatch):
    monkeypatch.setattr("ray._common.utils.get_system_memory", lambda: 8e9)
    task = checked_task(TrainConfig.parse(config("train", f"experiment={experiment}", "cluster.gpus=0")))
    assert len(initial_weights(task)) == task.networks


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["sed=1"], "sed: unknown key. Did you mean seed"),
        (["algo.learning_rate=1"], "algo.learning_rate: unknown key.*Allowed: .*games, rollout"),
        (["env.teams=3"], "env.teams: unknown key.*teams_count"),
        (["algo.lr=fast"], "algo.lr: got 'fast', but it should be a valid number"),
        (["frame_stack=0"], "frame_stack: got 0.*greater than or equal to 1"),
        (["runner=fast"], "runner: got 'fast'.*'batched' or 'pettingzoo'"),
        (["stop.seconds=-1"], "stop.seconds: got -1"),
        (["env.size=[3,3]"], r"env: size=\[3, 3\] is too small"),
        (["cluster.cpus=9999"], r"cluster.cpus: got 9999, but this machine allows 1 to \d"),
        (
            ["evaluation.opponents=[smart]"],
            "evaluation.opponents: .*scripted player of battlesnake: random, greedy, flood_fill",
        ),
        (["evaluation.env.view=planes"], "evaluation.env: .*changes what the network sees"),
        (["cluster.address=ray://head:10001"], "cluster.address: .*the head's host:port"),
        (["cluster.overlap=true"], "overlap needs another process"),
        (["cluster.learners=250"], r"^cluster.learners: got 250, but this machine allows 1 to \d+$"),
        (["cluster.learners=all"], "^cluster.learners: got 'all', but it should be auto, or a number from 0 to 256$"),
        (["cluster.runners=999"], "cluster.runners: got 999"),
        (["mirror=s3://key:secret@bucket/run"], "^mirror: a key in the URI would be stored[^@]*$"),
        (["curriculum=[{until_steps:9,env:{view_radius:2}}]"], "curriculum.0.env: .*changes what the network sees"),
        (["curriculum=[{until_steps:9,env:{sise:2}}]"], "curriculum.0.env.sise: unknown key"),
        (["curriculum=[{until_steps:9,env:{}},{until_steps:9,env:{}}]"], "larger than the one before"),
        (["env.territory=true", "env.head_color=false"], "gives the heads away"),
        (["wandb.project=a/b"], "wandb.project: got 'a/b'"),
        (["opponents=scripted", "env.teams_count=1"], "only opponents=self_play"),
        (["opponents.past_policies=0"], "opponents: self_play is below 1"),
        (["replay.min_distance=50"], "replay: min_distance=50"),
        (
            ["env=solo_snake", "evaluation.games=5", "env.hunger_per_length=null"],
            "env.hunger_per_length: with no limit",
        ),
        (["env=mini_pacman", "safety.method=lagrangian", "safety.budget=0.1"], "safety.multiplier_lr is missing"),
        ([*ECHO, "env._target_=tests.toys.UnsavableEcho"], "a snapshot holds a Generator"),
        (["env=custom"], "name a Gymnasium env with env.id"),
        (["env=custom", "env.id=CartPol-v1"], "env.id: .*Did you mean: `CartPole`"),
        ([*ECHO, "env.colour=1"], "refused the options.*colour"),
        ([*ECHO, "env._teams_=[0,2]"], "env._teams_"),
        ([*ECHO, "replay.fraction=0.2"], r"replay.fraction: .*no snapshot\(\) and restore\(\)"),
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


def test_a_preset_displaces_the_values_of_the_old_one():
    judged = make_task("env=ffa_snake", "evaluation.env.preset=large", "evaluation.env.num_apples=1").judged_on
    assert (judged.options.width, judged.options.max_turns, judged.options.num_apples) == (15, 250, 1)


def test_a_third_party_cost_is_found_though_reset_gives_none():
    assert make_task(*ECHO, "safety=lagrangian").source.has_costs
