import json
import os
import re
import sys

import pytest
import torch

from gridarena import InputError
from gridarena.models.network import Network
from gridarena.models.size import size_of
from gridarena.training import memory_guard
from gridarena.training.checks import checked_task
from gridarena.training.config import TrainConfig
from gridarena.training.resources import MOST_AUTO_LEARNERS, learner_threads
from tests.support import TINY, config, make_task, metrics_of

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has affinities and enforces these limits")
EIGHT_WIDE_LAYERS = f"model.hidden=[{','.join(['8192'] * 8)}]"
SHORT = ("stop.steps=1", "evaluation.games=2", "evaluation.interim_games=2", "run_dir=run")
COMMAND = "from gridarena.cli import main; main()"


class Huge(torch.nn.Module):
    def __init__(self, inputs):
        super().__init__()
        self.table = torch.nn.Parameter(torch.empty(10**6, 10**6))

    def forward(self, planes, features):
        return planes.flatten(1)


class NeedsValues(torch.nn.Module):
    def __init__(self, inputs):
        super().__init__()
        self.layer = torch.nn.Linear(inputs.features, int(torch.tensor(7)))

    def forward(self, planes, features):
        return self.layer(features)


@pytest.fixture
def checked_on(monkeypatch):
    """The config as it is settled on a machine of that size."""

    def check(cores, gigabytes, *overrides):
        monkeypatch.setattr("loky.cpu_count", lambda: cores)
        monkeypatch.setattr("ray._common.utils.get_system_memory", lambda: gigabytes * 1e9)
        return checked_task(TrainConfig.parse(config("train", *overrides))).config

    return check


def capped(flag="-v", before=""):
    """The command, with 5.5 GB."""
    shell = f'ulimit {flag} {5_500_000_000 // 1024} && exec "$@"'
    return "sh", "-c", shell, "sh", sys.executable, "-c", before + COMMAND


def libraries_of(gigabytes):
    """Code after which the command and torch take that much address space."""
    return f"""
import mmap, psutil, torch, gridarena.training.command
padding = mmap.mmap(-1, max(1, int({gigabytes}e9) - psutil.Process().memory_info().vms))
"""


@pytest.mark.parametrize(
    ("cores", "overrides", "learners", "threads"),
    [
        (1, (), 1, 1),
        (6, (), 6, 1),
        (64, (), MOST_AUTO_LEARNERS, 1),
        (7, ("cluster.cpus=2",), 3, 2),
        (8, ("cluster.learners=1",), 1, 1),
        (8, ("cluster.learners=0", "model.hidden=[512]"), 0, 4),
        (8, ("cluster.learners=3", "model=cnn"), 3, 2),
        (8, ("model=cnn", "cluster.runners=5", "cluster.overlap=true"), 1, 3),
    ],
)
def test_the_cores_go_to_learners_and_only_spare_ones_to_threads(checked_on, cores, overrides, learners, threads):
    settled = checked_on(cores, 64, *overrides)
    assert (settled.cluster.learners, learner_threads(settled)) == (learners, threads)


@on_linux
def test_the_cores_are_those_of_the_affinity(commands):
    script = "from gridarena.machine import available_cpus; print(available_cpus())"
    one_core = ("taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), sys.executable, "-c", script)
    assert commands.run(program=one_core).stdout == "1\n"


def test_auto_is_lowered_to_the_most_learners_that_fit_and_a_number_is_not(checked_on):
    assert checked_on(8, 8, "algo.games=8192").cluster.learners == 4
    assert checked_on(8, 8, "algo.games=8192", "cluster.learners=4").cluster.learners == 4
    with pytest.raises(InputError, match=r"this machine allows 6\.8 GB(?s:.*)cluster\.learners"):
        checked_on(8, 8, "algo.games=8192", "cluster.learners=5")


def test_the_defaults_use_all_cores_of_a_laptop(checked_on):
    assert checked_on(8, 8).cluster.learners == 8


@pytest.mark.parametrize(
    ("overrides", "first"),
    [
        (["algo.rollout=10000", "algo.games=512"], "trajectories.*algo.games, algo.rollout"),
        (["env.size=[32,32]", "replay.pool_size=1000000"], "snapshots.*env.size.*replay.pool_size"),
        (["model.hidden=[2048,2048]", "opponents.past_policies=200"], "network.*opponents.past_policies"),
        (["model=cnn", "model.channels=256", "model.blocks=4", "algo.minibatch=32768"], "batch.*algo.minibatch"),
        (["model=custom", f"model._target_={__name__}.Huge"], "network.*change model"),
    ],
)
def test_the_refusal_begins_with_what_takes_the_most(checked_on, overrides, first):
    with pytest.raises(InputError) as refusal:
        checked_on(2, 8, *overrides)
    assert re.search(first, str(refusal.value).splitlines()[1])


@pytest.mark.parametrize("model", [["model=[cnn,gru]"], ["model=custom", f"model._target_={__name__}.NeedsValues"]])
def test_a_network_is_sized_as_it_is_built_and_no_random_number_is_drawn(model):
    blueprint = make_task("model.hidden=null", *model).description.network
    generator = torch.get_rng_state()
    weights, _ = size_of(blueprint)
    assert torch.equal(generator, torch.get_rng_state())
    assert weights == sum(each.numel() for each in Network(blueprint).parameters())


@pytest.mark.parametrize("overrides", [[], ["frame_stack=3", "algo.policies=per_team"], ["env=ffa_snake"]])
def test_the_arithmetic_for_an_mlp_agrees_with_the_real_one(overrides):
    task = make_task("model.hidden=[256,512,64]", *overrides)
    real = sum(each.numel() for blueprint in task.description.blueprints for each in Network(blueprint).parameters())
    assert memory_guard._network_size(task)[0] == pytest.approx(real, rel=0.01)


@on_linux
@pytest.mark.parametrize(
    ("flag", "overrides", "keys"),
    [
        ("-v", ["env.size=[128,128]", "env.view=planes"], ["env.size", "env.view"]),
        ("-v", [EIGHT_WIDE_LAYERS], ["model.hidden"]),
        ("-v", ["algo.games=65536", "frame_stack=2"], ["algo.games", "frame_stack"]),
        ("-d", ["algo.games=65536", "frame_stack=2"], ["algo.games", "frame_stack"]),
    ],
)
def test_what_is_too_large_for_the_process_is_refused_by_key(commands, flag, overrides, keys):
    total, largest, *_ = commands.run("train", *overrides, program=capped(flag), status=2).stderr.splitlines()
    assert f"ulimit {flag} allows 5.5 GB" in total
    assert all(key in largest for key in keys)
    assert [path.name for path in commands.folder.iterdir()] == ["home"]


@on_linux
def test_address_space_that_is_in_use_counts(commands):
    program = capped(before=libraries_of(4.9))
    assert "for the libraries" in commands.run("train", *SHORT, program=program, status=2).stderr


@on_linux
def test_the_defaults_train_under_the_cap_beside_libraries_as_large_as_those_of_cuda(commands):
    commands.run("train", *SHORT, program=capped(before=libraries_of(3.7)))
    assert metrics_of(commands.folder / "run")


def test_the_default_is_checked_without_torch_and_so_is_a_mistake_beside_another_model(commands):
    script = """
import sys
from gridarena import InputError
from gridarena.compose import composed
from gridarena.training.checks import TrainConfig, checked_task

checked_task(TrainConfig.parse(composed("train", [])))
try:
    checked_task(TrainConfig.parse(composed("train", ["model=cnn", "evaluation.opponents=[smart]"])))
except InputError:
    print("torch" in sys.modules)
"""
    assert commands.run(program=(sys.executable, "-c", script)).stdout == "False\n"


WITHOUT_LINUX = """
import collections, os, resource, socket
import psutil

def remove(owner, *prefixes):
    for name in dir(owner):
        if name.startswith(prefixes):
            delattr(owner, name)

remove(os, "sched_getaffinity", "sched_setaffinity", "memfd_", "eventfd", "pidfd_", "posix_fa", "pipe2", "fdatasync")
remove(os, "getxattr", "setxattr", "listxattr", "splice", "copy_file_range", "getrandom")
remove(resource, "prlimit", "RUSAGE_THREAD", "RLIMIT_NICE", "RLIMIT_RT", "RLIMIT_MSGQUEUE", "RLIMIT_SIGPENDING")
remove(socket, "SO_PEERCRED", "SO_PASSCRED", "TCP_KEEPIDLE", "TCP_QUICKACK", "TCP_CORK", "TCP_USER_TIMEOUT")
remove(psutil, "RLIM", "sensors_temperatures", "sensors_fans")
remove(psutil.Process, "cpu_affinity", "cpu_num", "rlimit", "ionice", "io_counters", "memory_maps")

def narrow(owner, name, fields):
    function, kind = getattr(owner, name), collections.namedtuple(name, fields)
    def narrowed(*arguments):
        whole = function(*arguments)
        return kind(*(getattr(whole, field) for field in kind._fields))
    setattr(owner, name, narrowed)

narrow(psutil.Process, "memory_info", "rss vms")
narrow(psutil, "virtual_memory", "total available percent used free active inactive")
"""


@on_linux
def test_training_needs_nothing_that_macos_lacks(commands):
    settings = (*TINY, *SHORT, "wandb.mode=offline", "cluster.learners=auto")
    printed = commands.run("train", *settings, program=(sys.executable, "-c", WITHOUT_LINUX + COMMAND))
    assert "warning" not in printed.stdout + printed.stderr
    assert json.loads((commands.folder / "run/evaluation.json").read_text())["against"]
