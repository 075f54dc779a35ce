"""Arguments and files as people type and save them. Each works, or gets a line with the form to type."""

import re

import pytest
import yaml

from gridarena import InputError
from gridarena.arguments import for_hydra, rejoined
from gridarena.evaluation.config import EvaluateConfig
from gridarena.training.config import TrainConfig
from gridarena.training.initialization import initial_weights
from tests.support import TINY, config, make_task

TEXTS = ["1.10", "12E345", "007", "2026_12_25", "true", "my runs/été (1)", "bob's run", "lr=0.1", 'a"b', "$5", "a\\"]
EXPERIMENT = "# @package _global_\nframe_stack: 3 # caf\u00e9\nwandb: {name: 1.10}\n"


@pytest.mark.parametrize("text", [*TEXTS, "runs/a,b", "[old]", "{x}"])
def test_text_stays_as_it_was_typed(text):
    given = config("train", f"run_dir={text}", f"++wandb.group={text}", f"wandb.name={text}")
    assert (given["run_dir"], given["wandb"]["group"], given["wandb"]["name"]) == (text, text, text)


@pytest.mark.parametrize("text", TEXTS[:-1])
def test_so_do_the_names_in_a_list_or_alone(text):
    for typed, players in ((f"[{text}, greedy]", [text, "greedy"]), (text, [text])):
        assert EvaluateConfig.parse(config("evaluate", f"players={typed}")).players == players


@pytest.mark.parametrize(
    ("typed", "meant"), [("'a, b'", "a, b"), (r"a\,b\=c", "a,b=c"), ("s${seed} (x)", "s0 (x)"), ("null", None)]
)
def test_hydras_own_forms_keep_their_meaning(typed, meant):
    assert config("train", f"wandb.name={typed}")["wandb"]["name"] == meant


def test_a_multirun_takes_commas_as_choices():
    typed = ["-m", "wandb.name=1.10,b c", "seed=1,2", "out=range(1,3)", "--config-dir", "my configs"]
    assert for_hydra(typed, ()) == ["++wandb.name='1.10',b c", "++seed=1,2", "++out=range(1,3)", "-m", *typed[-2:]]


def test_a_list_that_the_shell_has_split():
    assert rejoined(["env.size=[9,", "9]", "runs/a", "a={b:[1,", "2]}", "c=[1", "d=2"]) == [
        *("env.size=[9, 9]", "runs/a", "a={b:[1, 2]}", "c=[1", "d=2")
    ]


@pytest.mark.parametrize(
    ("typed", "form"),
    [
        ("run_dir=None", "run_dir=null"),
        ("mirror=false", "mirror=null"),
        ("mirror=none", "mirror=null"),
        ("stop.seconds=None", "stop.seconds=null"),
        ("env.size=11x12", "env.size=[11,12]"),
        ("env.size=11", "env.size=[11,11]"),
        ("env.size=9,9", "env.size=[9,9]. For a run with each, add -m"),
        ("env.size=[9,9", "A list is [a,b]"),
        ("model.hidden=64", "model.hidden=[64]"),
        ("evaluation.opponents=greedy", "evaluation.opponents=[greedy]"),
        ("evaluation.opponents=greedy,runs/a", "evaluation.opponents=[greedy,runs/a]"),
        ("algo.options=a:1", "algo.options.<key>=<value>"),  # what is left of {a:1,b:2} by the shell
        ("safety=none,shield", "add -m"),
        ("solo_snake", "key=value"),
    ],
)
def test_a_refusal_gives_the_form(typed, form):
    with pytest.raises(InputError, match=re.escape(form)) as refusal:
        initial_weights(make_task(typed))
    assert "\n" not in str(refusal.value)


def with_experiment(folder, content):
    (folder / "experiment").mkdir(exist_ok=True)
    (folder / "experiment/mine.yaml").write_bytes(content)
    return TrainConfig.of_command(config("train", f"hydra.searchpath=[file://{folder}]", "experiment=mine"))


@pytest.mark.parametrize("above", ["", "\ufeff", "# My run\n\n", "---\n", "# " + "long " * 200 + "\n"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_as_editors_save_it(tmp_path, above, newline):
    read = with_experiment(tmp_path, (above + EXPERIMENT).replace("\n", newline).encode())
    assert (read.frame_stack, read.wandb.name) == (3, "1.10")


@pytest.mark.parametrize(
    ("content", "form"),
    [
        *((EXPERIMENT.encode(encoding), "mine.yaml is not UTF-8") for encoding in ("utf-16", "cp1252")),
        (b"frame_stack: 3", "should begin with '# @package _global_'"),
        (b"algo:\n\tlr: 1\n", 'mine.yaml", line 2'),
        (f"{EXPERIMENT}env: solo_snake".encode(), "defaults: [override /env: solo_snake]"),
        (f"{EXPERIMENT}safety: shield".encode(), "defaults: [override /safety: shield]"),
        (f"{EXPERIMENT}algo.lr: 0.1".encode(), "algo: {lr: 0.1}"),
        (f"{EXPERIMENT}evaluation.env.max_steps: 9".encode(), "evaluation: {env: {max_steps: 9}}"),
        (f"{EXPERIMENT}mirror: false".encode(), "mirror=null"),
    ],
)
def test_a_refused_file_is_given_the_form(tmp_path, content, form):
    with pytest.raises(InputError, match=re.escape(form)):
        with_experiment(tmp_path, content)


def test_the_command_reads_them_too_and_trains_under_a_long_tmpdir(commands):
    (folder := commands.folder / "mine/experiment").mkdir(parents=True)
    (folder / "marked.yaml").write_text(EXPERIMENT, "utf-8-sig")
    (long := commands.folder / ("long" * 25)).mkdir()
    commands.env["TMPDIR"] = str(long)
    typed = ("experiment=marked", "run_dir=bob's run,2", "env.size=[7,", "7]", "stop.steps=1", "cluster.learners=auto")
    commands.run("train", *TINY, "--config-dir", "mine", *typed, "evaluation.every_seconds=null")
    stored = yaml.safe_load((commands.folder / "bob's run,2/config.yaml").read_text())
    assert (stored["frame_stack"], stored["wandb"]["name"], stored["env"]["size"]) == (3, "1.10", [7, 7])


def test_a_home_that_cannot_be_written(commands):
    (home := commands.folder / "a file").touch()
    commands.env["HOME"] = str(home)
    assert "set RAY_AUTH_TOKEN" in commands.run("train", *TINY, "cluster.runners=1", status=2).stderr
    del commands.env["XDG_CACHE_HOME"]
    assert "set XDG_CACHE_HOME" in commands.run("train", *TINY, status=2).stderr


def test_null_takes_a_group_away_and_is_a_value_for_any_other_key():
    assert for_hydra(["experiment=null", "mirror=null"], ["experiment"]) == ["~experiment", "++mirror=null"]
