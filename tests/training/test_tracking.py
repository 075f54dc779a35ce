"""What W&B is given: by real offline runs, and by a stand-in for its server that goes away."""

import json
import re
import sys

import pytest
import yaml

import gridarena
from gridarena.training.runs.dashboard import CURVES, TABLE, VIDEO
from tests.offline_wandb import read_run
from tests.support import ROOT, TINY, assert_same, metrics_of, shared_run
from tests.wandb_server import wandb_server


@pytest.fixture(scope="module")
def multirun(tmp_path_factory):
    """Two jobs that differ only in where their games are played."""
    folder, _ = shared_run(
        *(tmp_path_factory, "multirun", "train", "-m", *TINY, "cluster.runners=0,1", "wandb.mode=offline"),
        *("env=mini_pacman", "safety=lagrangian", "replay.fraction=0.25", "stop.steps=6000"),
        "curriculum=[{until_steps:2000,env:{max_steps:10}}]",
    )
    (whole,) = folder.glob("runs/multirun-*")
    return whole / "0", whole / "1"


def test_the_jobs_of_a_multirun_are_runs_of_their_own_in_one_group(multirun):
    logged = [read_run(run) for run in multirun]
    assert [each.config["cluster"]["runners"] for each in logged] == [0, 1]
    assert len({each.id for each in logged}) == len({each.name for each in logged}) == 2
    assert {each.group for each in logged} == {multirun[0].parent.name}


def test_a_remote_runner_trains_the_same_weights_as_the_local_one(multirun):
    assert_same(*(gridarena.load_policy(run).weights for run in multirun))


def test_a_curriculum_plays_its_stage_and_then_the_game(multirun):
    lines = [line for line in metrics_of(multirun[1]) if "game/turns" in line]
    turns = [[line["game/turns"] for line in lines if line["curriculum/stage"] == stage] for stage in (0, 1)]
    assert 9 < max(turns[0]) <= 10 < max(turns[1])  # they are means, and a few games end sooner


def test_the_offline_run_holds_the_config_the_metrics_and_the_media(trained_run):
    run, logged = trained_run[0], read_run(trained_run[0])
    config = yaml.safe_load((run / "config.yaml").read_text())
    assert all(logged.config[key] == value for key, value in config.items() if key not in ("defaults", "provenance"))
    iterations = [row for row in logged.history if "iteration" in row]
    for row, line in zip(iterations, metrics_of(run), strict=True):
        assert line.items() <= row.items()
    assert "agent_steps" in logged.axes
    assert all("agent_steps" in row for row in logged.history)
    assert "final/greedy/win_rate" in logged.history[-1]
    (files,) = run.glob("wandb/offline-run-*/files")
    latest = {key: value for row in logged.history for key, value in row.items()}
    assert (files / latest[f"{VIDEO}.path"]).read_bytes().startswith(b"GIF")
    table = json.loads((files / latest["final/table.path"]).read_text())
    assert [row[table["columns"].index("name")] for row in table["data"]] == ["random", "greedy", "flood_fill"]
    (policy,) = (artifact for artifact in logged.artifacts if artifact.type == "model")
    assert policy.name == f"policy-{logged.id}"


def test_every_panel_names_a_metric_that_is_logged_and_every_metric_is_explained(trained_run, multirun):
    runs = (trained_run[0], multirun[1])
    logged = {name.partition(".")[0] for run in runs for row in read_run(run).history for name in row}
    for pattern in [*(pattern for curves in CURVES.values() for pattern in curves.values()), VIDEO, TABLE]:
        assert any(re.fullmatch(pattern, name) for name in logged), pattern
    manual = "".join((ROOT / "docs" / page).read_text() for page in ("training.md", "safety.md"))
    explained = [re.sub(r"<\w+>|…", ".+", name) for name in re.findall(r"`([\w/<>…]+)`", manual) if name != "…"]
    assert [name for name in logged if name[0] != "_" and not re.fullmatch("|".join(explained), name)] == []


def test_the_dashboard_command_makes_the_project_and_sends_every_panel(commands):
    assert "no API key" in commands.run("dashboard", "wandb.entity=team", status=2).stderr
    with wandb_server(commands) as server:
        assert "/team/gridarena" in commands.run("dashboard", "wandb.entity=team").stdout
    (spec,) = server.views
    sections = json.loads(spec)["section"]["panelBankConfig"]["sections"]
    drawn = {panel["config"].get("metricRegex") for section in sections for panel in section["panels"]}
    assert drawn - {None} == {f"^{pattern}$" for curves in CURVES.values() for pattern in curves.values()}


def test_a_crash_is_reported_and_the_manuals_sync_joins_it_to_the_resumed_run(commands):
    same = ("train", *TINY, "wandb.mode=offline", "wandb.video_every_seconds=null", "evaluation.every_seconds=null")
    same += ("run_dir=run", "checkpoint.every_seconds=0", "stop.steps=9000")
    crash = commands.start(*same, "hooks=[{_target_:tests.hooks.Crash}]")
    assert "planted" in crash.communicate()[1]
    commands.run(*same)
    assert read_run(commands.folder / "run").exit_codes == [1, 0]
    line = re.search(r"`(wandb sync .*?)`", (ROOT / "docs/clusters-and-sweeps.md").read_text())[1]
    with wandb_server(commands) as server:
        commands.env["WANDB_ERROR_REPORTING"] = "false"
        commands.run(program=["bash", "-c", f"{sys.executable} -m {line.replace('<run_dir>', 'run')}"])
    assert [row["iteration"] for row in server.history] == [
        line["iteration"] for line in metrics_of(commands.folder / "run")
    ]


def test_an_outage_in_mid_run_loses_nothing(commands):
    hasty = (
        "from gridarena.training.runs import tracking; tracking.FINISH_SECONDS = 2; import gridarena.cli as c; c.main()"
    )
    run = commands.folder / "run"
    with wandb_server(commands, is_down=(run / "checkpoints").exists):
        arguments = (*TINY, "wandb.mode=online", "wandb.video_every_seconds=null", "stop.steps=9000", "run_dir=run")
        stderr = commands.run("train", *arguments, program=[sys.executable, "-c", hasty]).stderr
    assert "not online" not in stderr
    assert "wandb sync --include-online run/wandb/*run-*" in stderr
    assert "model" in [artifact.type for artifact in read_run(run).artifacts]
    assert [row["iteration"] for row in read_run(run).history if "iteration" in row] == [
        line["iteration"] for line in metrics_of(run)
    ]
