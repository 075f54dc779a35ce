"""The GPU's path, on a GPU."""

import gc

import numpy as np
import pytest
import torch

import gridarena
from gridarena.envs.sim.actor import ScriptedActor
from gridarena.envs.sim.array_simulator import ArraySimulator
from gridarena.envs.sim.device import HOST
from gridarena.models.device import TensorDevice
from gridarena.training.distributed.all_reduce import ProcessGroup
from gridarena.training.runs.folder import RunFolder
from tests.devices import SETUPS, assert_alike, rollouts
from tests.support import TINY, assert_same, make_task, metrics_of, read_csv

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
GPU = TensorDevice(torch.device("cuda"))
ON_GPU = (*TINY, "model.hidden=[32,32]", "cluster.gpus=1", "evaluation.every_seconds=null", "run_dir=run")
FULL_SIZE = {
    "battlesnake": ("env.territory=true", "env.max_steps=200"),
    "official_battlesnake": ("env.ruleset=royale", "env.num_snakes=4", "env.max_steps=200"),
    "ffa_snake": (),
    "solo_snake": ("env.width=6", "env.height=6", "env.start_length=9", "env.bearings=true"),
    "mini_pacman": ("env.view=state",),
    "pacman": ("env.view=planes", "env.max_steps=100"),
    "mini_pacman_with_coins": ("env.collision_reward=-0.3",),
    "pacman_with_coins": ("safety=shield", "safety.bound=0.3", "env.max_steps=200"),
}


@pytest.mark.parametrize("name", FULL_SIZE)
def test_the_kernels_give_the_cpus_games_exactly(name):
    """10,000 games to their ends, with every turn's outcome, observations and masks. Every scripted player has some."""
    game, games = make_task(f"env={name}", *FULL_SIZE[name]).source, np.arange(10_000)
    simulators = [ArraySimulator(game, len(games), device) for device in (HOST, GPU)]
    observers = [simulator.observer(frames=2) for simulator in simulators]
    players = (games[:, None] + np.arange(len(game.agents))) % len(game.player_names)

    def turn(simulator, observer):
        device, moves = simulator.device, simulator.device.zeros(players.shape, np.int64)
        for index, player in enumerate(game.player_names):
            ScriptedActor(simulator, player).act(simulator.acting & device.put(players == index), moves)
        return [*simulator.step(device.get(moves)), *map(device.get, (moves, *observer.observation))]

    for simulator in simulators:
        simulator.reset(games, games)
    while not simulators[0].over.all():
        for ours, theirs in zip(*map(turn, simulators, observers), strict=True):
            assert np.array_equal(ours, theirs)
    assert_same(*((simulator.snapshot(games), simulator.results(games)) for simulator in simulators))


@pytest.mark.parametrize("setup", SETUPS)
def test_the_graph_gives_the_cpus_rollouts(recwarn, setup):
    assert_alike(rollouts(setup, GPU, count=5, where="cuda"), rollouts(setup, HOST, count=5))
    assert not [each for each in recwarn if "CUDA graph" in str(each.message)]


def test_a_model_that_cannot_be_captured_still_plays():
    model = ("model=custom", "model._target_=tests.toys.Inquisitive", "model.hidden=null")
    with pytest.warns(UserWarning, match="no CUDA graph"):
        played = rollouts("solo_snake", GPU, *model, where="cuda")
    assert_alike(played, rollouts("solo_snake", HOST, *model))


def test_a_dropped_graph_does_not_break_the_next_capture(recwarn, request):
    class Stage:
        def __init__(self):
            self.count, self.rollout = torch.zeros(1, device="cuda"), GPU.repeating(self.play)

        def play(self):
            if torch.cuda.is_current_stream_capturing():
                gc.collect()
            self.count += 1

    request.addfinalizer(gc.enable)
    gc.disable()
    for _ in range(2):
        stage = Stage()
        for _ in range(3):
            stage.rollout()
        assert stage.count.item() == 3
    assert not [each for each in recwarn if "CUDA graph" in str(each.message)]


def test_nccl_sums_in_a_group_of_one_and_waits_for_the_sum():
    """All that one GPU can show of it."""
    group = ProcessGroup("a", "127.0.0.1", torch.device("cuda"), patience_seconds=60)
    backend = group._connect(0, 1, group.listen())
    backend.allreduce([numbers := torch.arange(3.0, device="cuda")]).wait()  # the first one connects
    torch.cuda._sleep(10**9)  # cycles for which the GPU is busy
    (work := backend.allreduce([numbers])).wait()
    assert work.is_completed()
    assert numbers.tolist() == [0, 1, 2]
    backend.abort()


def updates_of(run):
    """How many steps Adam has taken, as the newest checkpoint has it."""
    (moments,) = RunFolder(run).newest_checkpoint(pytest.fail)["algorithm"]["moments"]
    return int(moments["actor.weight"]["step"])


@pytest.mark.parametrize(
    ("overrides", "games"),
    [
        (("algo.critic=central", "replay.fraction=0.25"), "there too"),
        (("model=cnn", "model.channels=4", "cluster.runners=1"), "on the CPU, since runners play them"),
        (("env=custom", "env._target_=examples.treasure_hunt.TreasureHunt"), "on the CPU, since the rules of"),
        (("env=mini_pacman", "safety=lagrangian", "runner=pettingzoo"), "on the CPU, since they are PettingZoo envs"),
    ],
)
def test_a_run_moves_from_the_gpu_to_a_machine_without_one_and_back(commands, overrides, games):
    run, updates = commands.folder / "run", [0]
    for steps, gpus in ((3000, 1), (6000, 0), (9000, 1)):
        commands.env["CUDA_VISIBLE_DEVICES"] = "0" * gpus
        printed = commands.run("train", *ON_GPU, *overrides, f"stop.steps={steps}", f"cluster.gpus={gpus}").stdout
        assert (f"on the GPU. The games are {games}" in printed) == gpus
        updates.append(updates_of(run))
    assert updates == sorted(set(updates))
    assert [line["iteration"] for line in metrics_of(run)] == list(range(1, len(metrics_of(run)) + 1))


def test_a_resumed_run_ends_as_an_unbroken_one(commands):
    same = (*ON_GPU, "replay.fraction=0.25", "opponents.freeze_every_steps=2000")
    for folder, steps in (("whole", 9000), ("broken", 4000), ("broken", 9000)):
        commands.run("train", *same, f"run_dir={folder}", f"stop.steps={steps}")
    assert_same(*(gridarena.load_policy(commands.folder / name).weights for name in ("whole", "broken")))


def test_an_update_on_the_gpu_is_the_one_on_the_cpu(commands):
    for gpus in (0, 1):
        settings = ("algo.precision=float32", "algo.minibatch=9999", "stop.steps=1", f"cluster.gpus={gpus}")
        commands.run("train", *ON_GPU, *settings, f"run_dir={gpus}")
    (ours,), (theirs,) = (gridarena.load_policy(commands.folder / name).weights for name in "01")
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)
    assert any((ours[name] != theirs[name]).any() for name in ours), "both were computed on the CPU"


def test_trials_take_turns_on_the_gpu(commands):
    commands.run("train", *ON_GPU, "sweep=learning_rate", "sweep.space.algo.lr=[0.001]", "stop.steps=3000")
    assert {trial["status"] for trial in read_csv(commands.folder / "run/trials.csv")} == {"finished"}
