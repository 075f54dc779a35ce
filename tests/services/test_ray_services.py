"""Ray's job server, and its autoscaler with a provider whose nodes are local processes."""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

from gridarena.keys import changed
from tests.offline_wandb import read_run
from tests.ray_cluster import ON_LOOPBACK, RayCluster, kill_all
from tests.servers import free_port, start_s3
from tests.support import TINY, metrics_of, read_csv, wait_until
from tests.wandb_server import KEY, wandb_server

RAY = [sys.executable, "-u", str(Path(sys.executable).with_name("ray"))]
SWEEP = ("train", *TINY, "sweep=learning_rate", "sweep.space.algo.lr=[0.001]", "stop.steps=3000", "run_dir=run")
HEAD_ID = "f" * 51 + "00000"
AUTOSCALING = {
    "cluster_name": "test",
    "max_workers": 1,
    "idle_timeout_minutes": 5,
    "provider": {
        "type": "fake_multinode",
        "use_node_id_as_ip": True,
        "disable_node_updaters": True,
        "disable_launch_config_check": True,
        "launch_multiple": True,
        "head_node_id": HEAD_ID,
    },
    "available_node_types": {
        "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
        "worker": {"resources": {"CPU": 1, "object_store_memory": 10**8}, "node_config": {}, "max_workers": 1},
    },
    "head_node_type": "ray.head.default",
    "upscaling_speed": 1.0,
    **{name: {} for name in ("auth", "docker", "file_mounts")},
    **{f"{name}_commands": [] for name in ("worker_setup", "worker_start_ray")},
    "cluster_synced_files": [],
}


@contextlib.contextmanager
def whole_head(commands, port, *arguments):
    """An unmodified `ray start --head`."""
    (commands.folder / "home/ray_bootstrap_config.yaml").write_text("{}")  # or it asks the cloud's metadata addresses
    commands.env |= ON_LOOPBACK | {"RAY_USAGE_STATS_REPORT_URL": ""}  # or it reports that reporting is off
    log = commands.folder / "head.log"
    ports = (f"--port={port}", f"--ray-client-server-port={free_port()}")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, log.open("w") as output:
        arguments += ("--block", f"--temp-dir={scratch}", "--object-store-memory=100000000", *ports)
        head = commands.start("start", "--head", *arguments, program=RAY, stdout=output, stderr=output)
        try:
            wait_until(lambda: "Ray runtime started" in log.read_text(), head)
            yield
        finally:
            kill_all(head)


@pytest.mark.parametrize("work", ["sweep", "tournament"])
def test_an_autoscaler_with_no_workers_wakes(commands, work):
    address = f"127.0.0.1:{(port := free_port())}"
    (commands.folder / "cluster.yaml").write_text(
        yaml.safe_dump(changed(AUTOSCALING, {"provider.gcs_address": address}))
    )
    own = {"RAY_CLOUD_INSTANCE_ID": HEAD_ID, "RAY_OVERRIDE_NODE_ID_FOR_TESTING": HEAD_ID}
    commands.env |= own | {"RAY_FAKE_CLUSTER": "1", "AUTOSCALER_UPDATE_INTERVAL_S": "1"}
    scaling = (f"--autoscaling-config={commands.folder}/cluster.yaml", "--num-cpus=0", "--include-dashboard=false")
    with whole_head(commands, port, *scaling):
        commands.env = {name: value for name, value in commands.env.items() if name not in own}
        there = (f"cluster.address={address}", "cluster.patience_seconds=90")
        if work == "sweep":
            commands.run(*SWEEP, *there)
            assert [row["status"] for row in read_csv(commands.folder / "run/trials.csv")] == ["finished"] * 2
        else:
            commands.run("evaluate", "env=battlesnake", "players=[random,greedy]", "games=20", "out=out", *there)
            assert len({row["game"] for row in read_csv(commands.folder / "out/games.csv")}) == 20


def test_a_submitted_job_keeps_its_own_modules_and_excludes(commands):
    (project := commands.folder / "project").mkdir()
    (project / "mine.py").write_text("from theirs import Hunt\n")
    (package := commands.folder / "elsewhere/theirs").mkdir(parents=True)
    (package / "__init__.py").write_text("from examples.treasure_hunt import TreasureHunt as Hunt\n")
    runtime_env = {"working_dir": str(project), "py_modules": [str(package)], "excludes": ["*.big"]}
    train = ("train", *TINY, "env=custom", "env._target_=mine.Hunt", "stop.steps=2000", "cluster.address=auto")
    with whole_head(commands, free_port(), "--num-cpus=1", f"--dashboard-port={(port := free_port())}"):
        submit = [
            "job",
            "submit",
            "--address",
            f"http://127.0.0.1:{port}",
            "--runtime-env-json",
            json.dumps(runtime_env),
        ]
        program = [*RAY, *submit, "--", sys.executable, "-m", "gridarena"]
        commands.run(*train, f"run_dir={commands.folder}/run", program=program)
    assert metrics_of(commands.folder / "run")[-1]["agent_steps"] >= 2000


def test_remote_trials_get_the_keys_and_no_file_does(commands):
    with RayCluster(commands) as cluster:
        cluster.add_node(cpus=1)  # before there are any keys
        start_s3(commands)
        with wandb_server(commands) as server:
            online = ("wandb.mode=online", "wandb.video_every_seconds=null", "mirror=s3://bucket/sweep")
            commands.run(*SWEEP, *online, "sweep.space.algo.entropy=[0.01]", f"cluster.address={cluster.address}")
        files = [path for top in (commands.folder, Path(cluster.folder)) for path in top.rglob("*") if path.is_file()]
        for secret in (KEY, commands.env["AWS_SECRET_ACCESS_KEY"]):
            assert [path for path in files if secret.encode() in path.read_bytes()] == []
    assert KEY in server.keys
    assert [row["iteration"] for row in server.history if "iteration" in row] == [
        line["iteration"] for line in metrics_of(commands.folder / "run/0")
    ]
    assert read_run(commands.folder / "run/0").exit_codes[0] == 0
    assert (commands.folder / "s3/bucket/sweep/0/manifest.json").exists()
