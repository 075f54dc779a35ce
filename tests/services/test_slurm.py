"""deploy/slurm.sh on a real Slurm of one node, which needs root; and Hydra's submitit launcher."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.ray_cluster import ON_LOOPBACK, kill_all
from tests.servers import free_port, program
from tests.support import ROOT, TINY, metrics_of, wait_until

CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge,cred_expire=10
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/ctld.pid
SlurmdPidFile={folder}/d.pid
ProctrackType=proctrack/linuxproc
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES State=UP
"""


@pytest.fixture
def slurm(commands):
    if os.geteuid():
        pytest.skip("Slurm's daemons need root")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        host, ports = socket.gethostname().split(".")[0], (free_port(), free_port())
        Path(folder, "slurm.conf").write_text(CONFIG.format(host=host, ports=ports, folder=folder))
        subprocess.run([program("mungekey"), "--create", f"--keyfile={folder}/key"], check=True)
        commands.env |= ON_LOOPBACK | {"SLURM_CONF": f"{folder}/slurm.conf"}
        commands.env["PATH"] = f"{Path(sys.executable).parent}:{commands.env['PATH']}"
        munge = ["munged", "-F", "-f", f"--socket={folder}/munge", f"--key-file={folder}/key"]
        munge += [f"--pid-file={folder}/munge.pid", f"--seed-file={folder}/seed"]
        with (commands.folder / "slurm.log").open("w") as log:
            daemons = [commands.start(program=munge, stdout=log, stderr=log)]
            wait_until(Path(folder, "munge").exists, daemons[0])
            daemons += [
                commands.start("-D", program=[program(name)], stdout=log, stderr=log)
                for name in ("slurmctld", "slurmd")
            ]
        try:
            wait_until(lambda: "idle" in commands.start(program=["sinfo"]).communicate()[0], daemons[-1])
            yield daemons[-1]
        finally:
            commands.start("--me", program=["scancel"]).wait()
            for daemon in daemons[::-1]:
                kill_all(daemon)


def test_two_jobs_share_a_node_and_one_outlasts_its_time_limit(commands, slurm):
    shutil.copy(ROOT / "deploy/slurm.sh", commands.folder)
    sbatch = ["sbatch", "--nodes=1", "--cpus-per-task=1", "--time=2", "--signal=B:USR1@30", "slurm.sh"]
    for seconds in (100, 10):
        commands.run(*TINY, f"stop.seconds={seconds}", "evaluation.every_seconds=null", program=sbatch)
    long, short = (commands.folder / f"slurm-{job}.out" for job in (1, 2))
    for log, words in ((short, "The policy is in"), (long, "Stopped and saved"), (long, "The policy is in")):
        wait_until(lambda log=log, words=words: log.exists() and words in log.read_text(), slurm)
    wait_until(lambda: not commands.run("--noheader", program=["squeue"]).stdout, slurm)
    assert "Resuming" in long.read_text()
    first, second = (metrics_of(commands.folder / f"runs/slurm-{job}") for job in (1, 2))
    assert [line["iteration"] for line in first] == list(range(1, len(first) + 1))
    assert first[-1]["seconds"] >= 100
    assert first[0]["time"] < second[-1]["time"]


def test_the_jobs_of_submitit_share_one_folder(commands, slurm):
    commands.run("train", "-m", *TINY, "hydra/launcher=submitit_slurm", "seed=1,2", "stop.steps=2000")
    (whole,) = commands.folder.glob("runs/multirun-*")
    assert all(metrics_of(whole / job) for job in "01")
