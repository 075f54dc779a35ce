"""The GPU's path, as far as it can be checked without one. tests/training/test_gpu.py has the rest."""

import gc
import types

import numba
import numpy as np
import pytest
import torch
from numba import cuda

from gridarena import InputError
from gridarena.envs.battlesnake import rules
from gridarena.envs.registry import make_game
from gridarena.envs.sim.actor import ScriptedActor
from gridarena.envs.sim.array_simulator import ArraySimulator
from gridarena.envs.sim.device import HOST
from gridarena.envs.sim.kernels import Kernel, converted, kernel
from gridarena.models import gpu_check
from gridarena.models.cuda import grid_arguments, grid_function
from tests.devices import CPU_TENSORS, SETUPS, assert_alike, launching, rollouts
from tests.support import assert_same, make_task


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
    for g in generator.permutation(len(rows)):
        if kernel.has_scratch:
            arguments[0][:] = generator.integers(1, 9, arguments[0].shape)
        one_game(kernel)(g, *arguments)
        changes = [array != old for array, old in zip(arrays, before, strict=True)]
        for array, new, changed, taken in zip(arrays, after, changes, written, strict=True):
            assert not (changed & taken).any(), f"two games of {kernel.function.__name__} write to one place"
            new[changed], taken[changed] = array[changed], True
        for array, old in zip(arrays, before, strict=True):
            array[...] = old
    for array, new in zip(arrays, after, strict=True):
        array[...] = new


_rule, _compiled = None, {}


def _one(g, *arguments):
    _rule(g, *arguments)


def one_game(kernel):
    if kernel not in _compiled:
        _compiled[kernel] = numba.njit(_nrt=False, error_model="numpy")(kernel.inside(_one))
    return _compiled[kernel]


def cycle_moves(device):
    """The one scripted player that no league has, since its game has a single seat."""
    simulator = ArraySimulator(make_game("solo_snake", {}), 3, device)
    simulator.reset(np.arange(3), np.arange(3))
    ScriptedActor(simulator, "cycle").act(simulator.acting, moves := device.zeros((3, 1), np.int64))
    return device.get(moves)


def test_no_game_of_a_kernel_depends_on_another_and_every_kernel_compiles_for_a_gpu(monkeypatch):
    """One test, since each half would otherwise compile every rule again."""
    small, signatures = ("algo.games=4", "replay.pool_size=8"), {}

    def noting(rows, kernel, arguments, launch):
        if torch.is_tensor(rows):
            given = converted(grid_arguments(kernel, arguments, rows), np.asarray)
            signatures.setdefault(kernel, tuple(map(numba.typeof, given)))
        as_threads(rows, kernel, arguments, launch)

    for play in (cycle_moves, *(lambda device, setup=setup: rollouts(setup, device, *small) for setup in SETUPS)):
        expected = play(CPU_TENSORS)
        with launching(noting):
            assert_same(play(CPU_TENSORS), expected)

    ours = {each for each in gc.get_objects() if type(each) is Kernel and "gridarena" in each.function.__module__}
    only_on_the_host = {"_rank", "choose_parts", "_double"}  # of users' own games and envs, and of the check
    assert {each.function.__name__ for each in ours - signatures.keys()} <= only_on_the_host
    monkeypatch.setattr(cuda.dispatcher, "get_current_device", lambda: types.SimpleNamespace(compute_capability=(9, 0)))
    for each, signature in signatures.items():
        assert ".entry" in cuda.compile_ptx(grid_function(each), signature, cc=(9, 0))[0]


def test_a_shared_scratch_array_is_caught(monkeypatch):
    """Battlesnake's step, with one scratch for all games. One game after another, that plays as it should."""
    step = rules.step.rule

    @kernel
    def sharing(g, moves, shared, state, settings, rewards):
        step(g, shared, moves, state, settings, rewards)

    sharing.loop = numba.njit(sharing.inside(_loop))  # and not into the cache on disk
    expected = rollouts("battlesnake", HOST, count=1)
    monkeypatch.setattr(rules, "step", lambda scratch, moves, *rest: sharing(moves, scratch, *rest))
    assert_same(rollouts("battlesnake", HOST, count=1), expected)

    def only_step(rows, kernel, arguments, launch):
        as_threads(rows, kernel, arguments, launch) if kernel is sharing else launch(rows, kernel, arguments)

    with launching(only_step), pytest.raises(AssertionError, match="two games of sharing write to one place"):
        rollouts("battlesnake", HOST, count=1)


def _loop(games, *arguments):
    for g in range(games):
        _rule(g, *arguments)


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
