"""`gridarena.train` and `gridarena.evaluate`, from programs as people write them."""

import json
import sys

import nbformat
import pytest

import gridarena
from tests.support import ROOT, TINY, untrained_policy

# Within a Hydra multirun, with Ray imported first, and a hook whose class only this script has.
HOST = """
import gc, logging, os, signal, sys, threading, time
import hydra, ray, torch
from hydra.core.hydra_config import HydraConfig
import gridarena
from gridarena.training import local_ray

class Count:
    def measure(self, rollout):
        return {"process": os.getpid()}

class Interrupt:
    def on_train_result(self, **_):
        os.kill(os.getpid(), signal.SIGINT)

def surroundings():
    return (
        [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)], sys.excepthook, gc.get_freeze_count(),
        [(each.level, list(each.handlers)) for each in (logging.root, logging.getLogger("ray"))],
        torch.get_num_threads(), torch.get_rng_state().tolist(), os.getcwd(), dict(os.environ), list(sys.path),
        ray.is_initialized(), HydraConfig.get().job.name, hydra.compose(overrides=["+mine=1"]).mine,
        [thread.name for thread in threading.enumerate() if not thread.daemon],
    )

def train(*more, **options):
    before = surroundings()
    run = gridarena.train(*os.environ["QUICK"].split(), *more, **options)
    for was, now in zip(before, surroundings()):
        assert was == now, (was, now)
    return run

@hydra.main(version_base="1.3")
def main(_):
    import gridarena.training.rllib.algorithm  # whatever a library sets as it is imported is its own affair
    two = ("cluster.learners=2", "wandb.mode=offline", "wandb.video_every_seconds=null")
    alone = train(*two, "run_dir=alone", callbacks=[Count])
    assert alone.path.name == "alone" and alone.metrics[-1]["custom/process"] != os.getpid()
    with local_ray(cpus=1):
        beside = train("cluster.learners=auto", "stop.steps=null", "stop.seconds=1", "run_dir=beside")
        assert beside.metrics[-1]["cluster/learners"] == 2 and ray.get(ray.put(1)) == 1
    assert gridarena.evaluate([alone, beside], "games=8", "gif=false", "out=out")["players"][0]["games"] == 8
    try:
        train("run_dir=stopped", callbacks=[Interrupt])
    except KeyboardInterrupt:
        print("saved", sorted(os.listdir("stopped/checkpoints"))[-1])
    thread = threading.Thread(target=gridarena.train, args=(*os.environ["QUICK"].split(), "run_dir=stopped"))
    thread.start()
    thread.join()
    print("resumed to", gridarena.Run(alone.path.parent / "stopped").metrics[-1]["agent_steps"] >= 3000)

main()
"""


def test_they_work_again_and_again_in_a_hydra_app_and_beside_ray_and_leave_all_as_it_was(commands):
    (commands.folder / "host.py").write_text(HOST)
    commands.env["QUICK"] = " ".join([*TINY, "stop.steps=3000", "evaluation.every_seconds=null"])
    printed = commands.run("-m", program=[sys.executable, "host.py"]).stdout
    assert "saved 000000001.safetensors" in printed
    assert "resumed to True" in printed
    assert (commands.folder / "out/results.json").exists()


def test_evaluate_returns_the_results_for_any_path(tmp_path):
    untrained_policy(odd := tmp_path / "a, 'b' ${c}")
    results = gridarena.evaluate([odd, "random"], "games=4", "gif=false", "html=false", f"out={tmp_path}/out")
    assert results == json.loads((tmp_path / "out/results.json").read_text())
    assert [player["name"] for player in results["players"]] == [str(odd), "random"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gridarena.train("env=chess"), "Could not find 'env/chess'"),
        (lambda: gridarena.train("algo.lr"), "should have the form key=value"),
        (lambda: gridarena.train("algo.lrr=1"), "Did you mean lr"),
        (lambda: gridarena.train("seed=1,2"), "seed: got several values"),
        (lambda: gridarena.train(["seed=1"]), "should be a string"),
        (lambda: gridarena.train("seed=${nothing}"), "^seed: "),
        (
            lambda: gridarena.train("algo.lr_final=-1"),
            "algo.lr_final: got -1, but it should be greater",
        ),
        (lambda: gridarena.train("hooks=[{_target_:tests.hooks.Prefer}]"), "hooks.0: .*missing 1 required"),
        (lambda: gridarena.evaluate("nobody", "env=battlesnake"), "'nobody' is not a run"),
        (lambda: gridarena.evaluate([]), "^players: "),
        (lambda: gridarena.rllib_config("sweep=ppo"), "^sweep: "),
    ],
)
def test_bad_input_is_an_input_error(tmp_path, monkeypatch, call, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(gridarena.InputError, match=message):
        call()
    assert not list(tmp_path.iterdir())


def test_the_shaping_example(commands):
    printed = commands.run(*TINY, "stop.steps=3000", program=[sys.executable, ROOT / "examples/reward_shaping.py"])
    assert "% of the last rollout's moves were forced" in printed.stdout


def test_the_notebook_trains_evaluates_and_plots(commands):
    shorter = (ROOT / "examples/notebook.ipynb").read_text().replace("1_000_000", "20_000").replace("=100", "=8")
    shorter = shorter.replace("quick = (", 'quick = (\\"cluster.learners=1\\", \\"evaluation.interim_games=8\\", ')
    (commands.folder / "short.ipynb").write_text(shorter)
    commands.run("execute", "--inplace", "short.ipynb", program=[sys.executable, "-m", "jupyter"])
    (picture,) = nbformat.read(commands.folder / "short.ipynb", 4).cells[-1].outputs
    assert "image/png" in picture.data
