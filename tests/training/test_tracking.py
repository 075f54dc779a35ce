"""What W&B is given: by real offline runs, and by a stand-in for its server that goes away."""

import json
import os
import pty
import re
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

import gridarena
from gridarena.training.runs.dashboard import CURVES, TABLE, VIDEO
from tests.offline_wandb import read_run
from tests.servers import free_port
from tests.support import ROOT, TINY, assert_same, metrics_of, shared_run
from tests.wandb_server import KEY, wandb_server

PRELUDE = """
import contextlib, pathlib, psutil, sys
from gridarena import InputError
from gridarena.compose import composed
from gridarena.training.config import TrainConfig
from gridarena.training.runs import tracking
def tracked(name, mode="offline"):
    (folder := pathlib.Path(name)).mkdir()
    config = TrainConfig.parse(composed("train", [f"wandb.mode={mode}"]))
    return tracking.tracked(config, folder, name, lambda warning: print(warning, file=sys.stderr))
def has_service():
    return any(child.name() == "wandb-core" for child in psutil.Process().children())
"""


def run_script(commands, script, **options):
    """W&B without a training run, which would take many times as long."""
    return commands.run(program=[sys.executable, "-c", PRELUDE + script], **options)


def sync(commands, run_dir):
    """With the manual's command."""
    line = re.search(r"^cd <run_dir> && wandb sync .*", (ROOT / "docs/clusters-and-sweeps.md").read_text(), re.M)[0]
    line = line.replace("<run_dir>", run_dir).replace("wandb sync", f"{sys.executable} -m wandb sync")
    commands.env["WANDB_ERROR_REPORTING"] = "false"
    with wandb_server(commands) as server:
        commands.run(program=["bash", "-c", line])
    return server


def assert_has_the_policy(server, run):
    name = f"policy-{read_run(run).id}"
    assert name in server.committed
    for file in (run / "policy").iterdir():
        assert server.files[f"{name}/{file.name}"] == file.read_bytes()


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
    commands.run(*same, "hooks=[]")
    assert read_run(commands.folder / "run").exit_codes == [1, 0]
    server = sync(commands, "run")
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
    assert f"cd {run} && wandb sync --include-online wandb/*run-*" in stderr
    server = sync(commands, "run")
    assert_has_the_policy(server, run)
    assert [row["iteration"] for row in server.history if "iteration" in row] == [
        line["iteration"] for line in metrics_of(run)
    ]


def test_a_copy_of_an_offline_run_holds_all_that_a_sync_needs(commands, trained_run):
    run = shutil.copytree(trained_run[0], commands.folder / "copy", symlinks=True)
    logged = read_run(run)
    paths = [entry.local_path for artifact in logged.artifacts for entry in artifact.manifest.contents]
    assert all((run / path).resolve().is_relative_to(run) for path in paths)  # so the original has no part in it
    server = sync(commands, "copy")
    assert_has_the_policy(server, run)
    assert server.committed == {artifact.name for artifact in logged.artifacts}
    (table,) = (content for name, content in server.files.items() if name.endswith("/final/table.table.json"))
    assert len(json.loads(table)["data"]) == 3
    latest = {key: value for row in logged.history for key, value in row.items()}
    assert server.files[latest[f"{VIDEO}.path"]].startswith(b"GIF")


def test_runs_that_share_a_process_keep_their_own_files_and_the_last_one_ends_the_service(commands):
    script = """
with contextlib.ExitStack() as later:
    with tracked("online", "online") as first:
        second = later.enter_context(tracked("offline"))
        first.table("table", [{"by": "first"}], 1)
    second.table("table", [{"by": "second"}], 1)
print(has_service())
wandb = tracking.quiet_wandb()
with wandb.init(mode="offline", reinit="create_new") as own:
    with tracked("beside"):
        pass
    own.log({"after": 1})
"""
    (temporary := commands.folder / "tmp").mkdir()
    commands.env["TMPDIR"] = str(temporary)
    with wandb_server(commands) as server:
        result = run_script(commands, script)
    assert (result.stdout, result.stderr) == ("False\n", "")
    (sent,) = (content for name, content in server.files.items() if name.endswith("/table.table.json"))
    (artifact,) = read_run(commands.folder / "offline").artifacts
    kept = commands.folder / "offline" / artifact.manifest.contents[0].local_path
    assert [json.loads(table)["data"] for table in (sent, kept.read_bytes())] == [[["first"]], [["second"]]]
    assert read_run(commands.folder).history[0]["after"] == 1
    assert list(temporary.iterdir()) == []
    assert not (commands.folder / "home/.local").exists()  # where W&B would stage the tables


def test_a_worker_that_ray_kills_has_left_no_temporary_folder(commands):
    script = """
import ray
from gridarena.training import local_ray
@ray.remote
class Trial:
    def run(self, name):
        with tracked(name) as tracker:
            tracker.table("table", [{"a": 1}], 1)
with local_ray(cpus=1):
    trial = Trial.remote()
    ray.get([trial.run.remote(name) for name in ("first", "second")])
    ray.kill(trial)
"""
    with tempfile.TemporaryDirectory() as temporary:  # pytest's paths are too long for Ray's sockets
        commands.env["TMPDIR"] = temporary
        run_script(commands, script)
        assert {path.name for path in Path(temporary).iterdir()} <= {"ray"}
    assert [len(read_run(commands.folder / name).history) for name in ("first", "second")] == [1, 1]


def test_a_key_is_found_under_the_servers_former_name_and_no_file_is_written(commands):
    (netrc := commands.folder / "home/.netrc").write_text(f"machine api.wandb.ai login user password {KEY}")
    result = run_script(commands, 'print(tracking.login()["WANDB_API_KEY"], has_service())')
    assert result.stdout.split() == [KEY, "False"]
    assert [path for path in netrc.parent.rglob("*") if path.is_file()] == [netrc]


def test_a_run_that_cannot_be_online_ends_with_the_cause_and_never_prompts(commands):
    script = f"""
import os
tracking.CONNECT_SECONDS = 3
for name, variables in {{
    "no-key": {{"WANDB_API_KEY": ""}},
    "wrong-key": {{"WANDB_API_KEY": "x" * 40}},
    "no-server": {{"WANDB_BASE_URL": "http://127.0.0.1:{free_port()}"}},
}}.items():
    os.environ.update(variables)
    try:
        with tracked(name, "online"):
            pass
    except InputError as error:
        print(error)
print(has_service())
"""
    ours, theirs = pty.openpty()
    with wandb_server(commands), os.fdopen(ours), os.fdopen(theirs):
        process = commands.start(program=[sys.executable, "-c", PRELUDE + script], stdin=theirs, stderr=theirs)
        no_key, wrong_key, no_server, has_service = process.communicate(timeout=300)[0].splitlines()
    assert no_key.startswith("wandb.mode: the run cannot be online (there is no API key")
    assert "401" in wrong_key
    assert "connection refused" in no_server
    assert has_service == "False"
    assert list(commands.folder.glob("*/wandb/run-*")) == []


def test_on_a_full_disk_it_adds_nothing_to_the_cause(commands):
    script = """
import resource
with contextlib.suppress(OSError), tracked("run") as tracker:
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    tracker.table("table", [{"a": 1}], 1)
    pathlib.Path("checkpoint").write_text("weights")
"""
    (warning,) = run_script(commands, script).stderr.splitlines()
    assert warning.startswith("logging to W&B has failed ([Errno 27] File too large")
