"""The GPU's path, as far as it can be checked without one. tests/training/test_gpu.py has the rest."""

import contextlib
import functools
import gc
import os
import runpy
import types
import weakref

import numba
import numpy as np
import pytest
import torch
from numba import cuda

from gridarena import InputError
from gridarena.cluster.group import PeerLostError
from gridarena.envs.battlesnake import rules
from gridarena.envs.registry import make_game
from gridarena.envs.sim import kernels
from gridarena.envs.sim.actor import ScriptedActor
from gridarena.envs.sim.array_simulator import ArraySimulator
from gridarena.envs.sim.device import HOST
from gridarena.envs.sim.kernels import Kernel, converted, kernel
from gridarena.models import gpu_check
from gridarena.models.cuda import Graphed, _compiled, grid_arguments, grid_function
from gridarena.training.distributed.all_reduce import ProcessGroup
from tests.devices import CPU_TENSORS, SETUPS, assert_alike, launching, rollouts
from tests.support import assert_same, make_collector, make_task

EVERY_SETUP = ["cycle", *SETUPS]


@pytest.mark.parametrize("setup", SETUPS)
def test_the_device_loop_on_cpu_tensors_equals_the_cpu_path(setup):
    assert_alike(rollouts(setup, CPU_TENSORS), rollouts(setup, HOST))


def as_threads(rows, kernel, arguments, launch):
    """Run each game from the same start, as if at once, with litter in its scratch. Then join what they wrote.

    So no game sees another's writes, and two that write to one place are caught.
    """
    if not isinstance(rows, np.ndarray):
        launch(rows, kernel, arguments)
        return
    arrays, generator = [], np.random.default_rng(0)
    converted(arguments[kernel.has_scratch :], arrays.append)
    arrays = [array for array in arrays if array.size < 10**5]  # the shield's tables would take long
    before, after = ([array.copy() for array in arrays] for _ in range(2))
    written = [np.zeros(array.shape, bool) for array in arrays]
    for g in generator.permutation(len(rows)).tolist():
        if kernel.has_scratch:
            arguments[0][:] = generator.integers(1, 9, arguments[0].shape)
        kernel.loop(g, g + 1, *arguments)
        changes = [array != old for array, old in zip(arrays, before, strict=True)]
        for array, new, changed, taken in zip(arrays, after, changes, written, strict=True):
            assert not (changed & taken).any(), f"two games of {kernel.function.__name__} write to one place"
            new[changed], taken[changed] = array[changed], True
        for array, old in zip(arrays, before, strict=True):
            array[...] = old
    for array, new in zip(arrays, after, strict=True):
        array[...] = new


def cycle_moves(device):
    """The one scripted player that no league has, since its game has a single seat."""
    simulator = ArraySimulator(make_game("solo_snake", {}), 3, device)
    simulator.reset(np.arange(3), np.arange(3))
    ScriptedActor(simulator, "cycle").act(simulator.acting, moves := device.zeros((3, 1), np.int64))
    return device.get(moves)


def play_briefly(setup):
    if setup == "cycle":
        return cycle_moves(CPU_TENSORS)
    return rollouts(setup, CPU_TENSORS, "algo.games=4", "replay.pool_size=8")


@functools.cache
def played(setup):
    """What a setup gives, and the types with which a GPU would be given each of its kernels."""
    signatures = {}

    def noting(rows, kernel, arguments, launch):
        if torch.is_tensor(rows) and kernel not in signatures:
            given = converted(grid_arguments(kernel, arguments, rows), np.asarray)
            signatures[kernel] = tuple(map(numba.typeof, given))
        launch(rows, kernel, arguments)

    with launching(noting):
        return play_briefly(setup), signatures


@pytest.mark.parametrize("setup", EVERY_SETUP)
def test_no_game_of_a_kernel_depends_on_another(setup):
    expected, _ = played(setup)
    with launching(as_threads):
        assert_same(play_briefly(setup), expected)


def test_the_setups_launch_every_kernel():
    launched = {each for setup in EVERY_SETUP for each in played(setup)[1]}
    gc.unfreeze()  # or what was imported before a freeze would not be listed
    ours = {each for each in gc.get_objects() if type(each) is Kernel and "gridarena" in each.function.__module__}
    only_on_the_host = {"_rank", "choose_parts", "_choose", "_double"}  # of users' games and envs, and of the check
    assert {each.function.__name__ for each in ours - launched} <= only_on_the_host


_compiled_for_a_gpu = set()


@pytest.mark.parametrize("setup", EVERY_SETUP)
def test_every_kernel_compiles_for_a_gpu(monkeypatch, request, setup):
    monkeypatch.setattr(cuda.dispatcher, "get_current_device", lambda: types.SimpleNamespace(compute_capability=(9, 0)))
    request.addfinalizer(gc.enable)
    gc.disable()  # it would take a tenth of the time
    for each, signature in played(setup)[1].items():
        if each not in _compiled_for_a_gpu:  # the setups share many
            assert ".entry" in cuda.compile_ptx(grid_function(each), signature, cc=(9, 0))[0]
            _compiled_for_a_gpu.add(each)


def test_a_copy_of_the_sources_finds_the_gpus_kernels_in_the_cache(tmp_path):
    """A job gets such a copy, at another path and with other times."""
    caches = []
    for seconds, name in enumerate(["original", "copy"]):
        (path := tmp_path / name / "game/rules.py").parent.mkdir(parents=True)
        path.write_text("def clear(g, array):\n    array[g] = 0\n")
        os.utime(path, (seconds, seconds))
        clear = kernel(runpy.run_path(str(path))["clear"])
        caches.append(_compiled(clear)._cache)
    original, copy = caches
    assert original.cache_path == clear.loop.stats.cache_path
    original._cache_file.save("signature", str(tmp_path))
    assert copy._cache_file.load("signature") == str(tmp_path)


def test_the_graph_of_a_dropped_collector_is_freed_before_the_next_capture(monkeypatch, request):
    """The graph is a stand-in, which captures by running."""
    graphs, alive_in_a_capture = weakref.WeakSet(), []

    class Graph:
        def replay(self):
            pass

    @contextlib.contextmanager
    def capturing(graph, **_):
        graphs.add(graph)
        alive_in_a_capture.append(len(graphs))
        yield

    for name, stand_in in {"CUDAGraph": Graph, "graph": capturing, "current_stream": lambda: None}.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    monkeypatch.setattr(CPU_TENSORS, "repeating", Graphed)
    request.addfinalizer(gc.enable)
    gc.disable()  # or it might come by in time
    for _ in range(2):
        collector = make_collector(make_task("opponents=self_play"), device=CPU_TENSORS)
        collector.collect()
        collector.collect()
    assert alive_in_a_capture == [1, 1]


def test_a_learner_on_a_gpu_hears_that_its_peer_has_gone(monkeypatch):
    """NCCL is a stand-in, after torch's source: it reads the variable as it is made, and waits only with it."""

    class Nccl:
        def __init__(self, *_):
            self.is_blocking = os.environ.get("TORCH_NCCL_BLOCKING_WAIT") == "1"

        def allreduce(self, tensors):
            return self

        def wait(self):
            if self.is_blocking:
                raise torch.distributed.DistBackendError("NCCL error: remote process exited\nand more")

        def abort(self):
            pass

    monkeypatch.delenv("TORCH_NCCL_BLOCKING_WAIT", raising=False)
    monkeypatch.setattr(torch.distributed, "ProcessGroupNCCL", Nccl, raising=False)
    monkeypatch.setattr(torch.distributed, "TCPStore", lambda *_, **__: None)
    group = ProcessGroup("a", "127.0.0.1", torch.device("cuda"), patience_seconds=60)
    group.join(1, [group.listen()] * 2)
    assert "TORCH_NCCL_BLOCKING_WAIT" not in os.environ  # the user's own groups stay as they were
    with pytest.raises(PeerLostError, match=r"^NCCL error: remote process exited$"):
        group.all_reduce(torch.ones(3))
    assert group.size == 1


def test_a_shared_scratch_array_is_caught(monkeypatch):
    """Battlesnake's step, with one scratch for all games. One game after another, that plays as it should."""
    step = rules.step.rule

    @kernel
    def sharing(g, moves, shared, state, settings, rewards):
        step(g, shared, moves, state, settings, rewards)

    sharing.loop = numba.njit(sharing.inside(kernels._loop))  # and not into the cache on disk
    expected = rollouts("battlesnake", HOST, count=1)
    monkeypatch.setattr(rules, "step", lambda scratch, moves, *rest: sharing(moves, scratch, *rest))
    assert_same(rollouts("battlesnake", HOST, count=1), expected)

    def only_step(rows, kernel, arguments, launch):
        as_threads(rows, kernel, arguments, launch) if kernel is sharing else launch(rows, kernel, arguments)

    with launching(only_step), pytest.raises(AssertionError, match="two games of sharing write to one place"):
        rollouts("battlesnake", HOST, count=1)


def warning_and_failing(warning, error):
    def call(*_):
        if warning:
            gpu_check.warnings.warn(warning, stacklevel=1)
        raise RuntimeError(error)

    return call


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"importlib.util.find_spec": lambda name: None}, "numba-cuda is missing; run 'make install-gpu'"),
        ({"torch.version.cuda": None}, "built without CUDA"),
        ({"torch.cuda.init": warning_and_failing(None, "The NVIDIA driver is too old")}, "driver is too old"),
        ({"torch.cuda.device_count": lambda: 0}, "this needs 1, and torch finds 0"),
        (
            {"gridarena.models.gpu_check._try_out": warning_and_failing("CUDA capability\n sm_61", "no kernel image")},
            "cannot be used: CUDA capability sm_61; no kernel image$",
        ),
    ],
)
def test_a_gpu_that_cannot_be_used_is_refused_with_the_cause(monkeypatch, changes, message):
    """The faults are stand-ins, worded after torch's source."""
    working = {"torch.version.cuda": "13.0", "torch.cuda.init": lambda: None, "torch.cuda.device_count": lambda: 1}
    for name, value in (working | changes).items():
        monkeypatch.setattr(name, value)
    with pytest.raises(InputError, match=f"^cluster.gpus: .*{message}"):
        make_task("cluster.gpus=1")
