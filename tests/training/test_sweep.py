"""Sweeps under a real Ray Tune, and the parts that need none."""

import json
import math
import shutil
import signal
import sys
from pathlib import Path

import pytest
import yaml

import gridarena
from gridarena import InputError
from gridarena.compose import Composed
from gridarena.models.places import CHAMPIONS
from gridarena.training.command import train
from gridarena.training.runs.opening import opened
from gridarena.training.runs.progress import Progress
from gridarena.training.sweeps.population import successions
from gridarena.training.sweeps.record import Trial
from gridarena.training.sweeps.space import Sweep
from gridarena.training.sweeps.study import Study
from tests.offline_wandb import read_run
from tests.support import TINY, assert_same, config, make_task, metrics_of, read_csv, untrained_policy, wait_until

# The first trial learns and the second cannot start. The others cannot learn, and ASHA should stop them.
SPACE = """
space:
  algo:
    lr: [0.02, -1, 1.0e-9, 2.0e-9]
reports: 4
asha: {grace: 2, reduction: 4}
side_by_side: 1
"""
HUNT = (*TINY, "env=custom", "env._target_=examples.treasure_hunt.TreasureHunt", "evaluation.interim_games=64")


def test_a_killed_sweep_resumes_and_ends_with_its_best_config(commands):
    (commands.folder / "mine/sweep").mkdir(parents=True)
    (commands.folder / "mine/sweep/rates.yaml").write_text(SPACE)
    run = commands.folder / "run"
    arguments = ("train", "--config-dir", "mine", *HUNT, "sweep=rates", "stop.steps=24000", "run_dir=run")
    arguments += ("wandb.mode=offline", "wandb.video_every_seconds=null", "evaluation.games=100")

    process = commands.start(*arguments)
    wait_until(lambda: (run / "2/policy").exists(), process)
    process.kill()
    commands.finish(process, -signal.SIGKILL)
    first = {path: path.read_bytes() for path in (run / "0").rglob("*") if path.is_file() and "logs" not in path.parts}

    printed = commands.run(*arguments).stdout
    assert "of which 1 have ended" in printed
    assert "trial 0" not in printed
    assert {path: path.read_bytes() for path in first} == first
    rows = read_csv(run / "trials.csv")
    assert [row["status"] for row in rows] == ["finished", "stopped", "stopped", "failed"]
    assert "algo.lr: got -1" in rows[-1]["error"]
    assert float(rows[0]["confirmed"]) == json.loads((run / "0/evaluation.json").read_text())["strength"]
    for row in rows[:3]:
        trial, logged = run / row["trial"], read_run(run / row["trial"])
        assert logged.name == f"{row['trial']}: algo.lr={float(row['algo.lr']):.4g}"
        assert (logged.group, logged.config["algo"]["lr"]) == ("run", float(row["algo.lr"]))
        assert [line["eval/strength"] for line in logged.history if "eval/strength" in line][-1] == float(
            row["objective"]
        )
        assert metrics_of(trial)[-1]["agent_steps"] == int(row["agent_steps"])

    assert "algo.epochs: got 5, but the sweep" in commands.run(*arguments, "algo.epochs=5", status=2).stderr
    commands.run("train", "--config-dir", "run", "--config-name", "best", "run_dir=again", "wandb.mode=disabled")
    assert yaml.safe_load((commands.folder / "again/config.yaml").read_text())["algo"]["lr"] == 0.02
    assert (commands.folder / "again/policy/weights.safetensors").read_bytes() == first[
        run / "0/policy/weights.safetensors"
    ]


POPULATION = (*HUNT, "sweep=population", "sweep.trials=4", "sweep.reports=3", "stop.steps=6000")
POPULATION += ("sweep.objective=eval/random/return_mean", "algo.lr_final_share=1")


def test_a_killed_population_ends_as_an_unbroken_one(commands):
    whole, broken = commands.folder / "whole", commands.folder / "broken"
    assert "after report 2, trial" in commands.run("train", *POPULATION, "run_dir=whole").stdout
    process = commands.start("train", *POPULATION, "run_dir=broken")
    wait_until(lambda: (broken / "inheritances").exists(), process)
    process.kill()
    commands.finish(process, -signal.SIGKILL)
    commands.run("train", *POPULATION, "run_dir=broken")

    trials, resumed = (json.loads((each / "sweep.json").read_text())["trials"] for each in (whole, broken))
    assert trials == resumed
    for number in "0123":
        assert_same(*(gridarena.load_policy(each / number).weights for each in (whole, broken)))
    (child,) = [trial for trial in trials if 2 in [each["report"] for each in trial["successions"]]]
    parent = trials[child["successions"][-1]["parent"]]
    assert parent["objectives"]["2"] == max(trial["objectives"]["2"] for trial in trials)
    assert child["objectives"]["2"] == min(trial["objectives"]["2"] for trial in trials)
    assert metrics_of(whole / str(child["number"]))[-1]["train/lr"] == pytest.approx(
        child["values"]["algo.lr"], rel=0.01
    )
    ours, theirs, stranger = (
        gridarena.load_policy(whole / str(number)).weights[0]["actor.weight"]
        for number in (child["number"], parent["number"], min({0, 1, 2, 3} - {child["number"], parent["number"]}))
    )
    assert abs(ours - theirs).mean() < abs(ours - stranger).mean()


def test_a_trials_objective_is_its_mean_over_seeds(commands):
    settings = ("sweep.space.algo.lr=[0.01]", "sweep.seeds=[3,5]", "stop.steps=30000", "sweep.reports=2", "run_dir=run")
    call = (
        "import gridarena as g, sys, tests.hooks as h; print(g.train(*sys.argv[1:], callbacks=[h.Diary(5)]).path.name)"
    )
    assert commands.run(*HUNT, *settings, program=[sys.executable, "-c", call]).stdout.endswith("seed-3\n")
    (row,) = read_csv(commands.folder / "run/trials.csv")
    lasts = [metrics_of(commands.folder / f"run/0/seed-{seed}")[-1] for seed in (3, 5)]
    assert [float(row["seed 3"]), float(row["seed 5"])] == (each := [last["eval/strength"] for last in lasts])
    assert each[0] != each[1]
    assert float(row["objective"]) == pytest.approx(sum(each) / 2)
    assert all(last["custom/iterations"] == last["iteration"] == 5 for last in lasts)


def test_explored_values_stay_within_their_axes():
    space = {"a": {"uniform": [0.5, 0.6]}, "b": {"log_uniform": [1, 2]}, "c": {"integer": [1, 2]}, "d": [[1], [2]]}
    sweep = Sweep.parse({"space": space, "search": "random", "trials": 8, "reports": 2, "pbt": {"resample": 0.5}})
    ranked = [Trial(number=number, values=sweep.propose(number, [0])) for number in range(8)]
    for seed in range(50):
        for child, parent, values in successions(ranked, sweep.space, sweep.pbt, [seed]):
            assert (child.number >= 6, parent.number < 2) == (True, True)
            assert (0.5 <= values["a"] <= 0.6, 1 <= values["b"] <= 2) == (True, True)
            assert (values["c"] in (1, 2), values["d"] in ([1], [2])) == (True, True)
            json.dumps(values)


def test_a_trials_folder_has_all_that_it_needs_of_the_users_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("maze.txt").write_text("\n".join(rows := make_task("env=mini_pacman").config.env["maze"]))
    first = untrained_policy(Path("first"), "env=mini_pacman", "seed=9")
    typed = ("env=mini_pacman", "env.maze=maze.txt", "init_from=first", "evaluation.opponents=[./first]")
    typed += ("mirror=mirror",)
    with Study.opened(config("train", *TINY, *typed, "sweep=learning_rate", "run_dir=run"), Progress()) as study:
        (run_dir,) = next(study.work([])).assignment.run_dirs
    weights = gridarena.load_policy(first).weights
    shutil.rmtree(first)
    Path("maze.txt").unlink()
    monkeypatch.chdir("run")  # a worker of a cluster has a working folder of its own
    with opened(Composed({"run_dir": run_dir}), Progress()) as (folder, task):
        assert task.config.env["maze"] == rows
        assert task.config.wandb.name == "0: algo.lr=0.0005 algo.entropy=0.003"
        assert_same((folder.checkpoint["algorithm"]["weights"], task.players["./first"].policy.weights), (weights,) * 2)


def test_a_grid_tries_every_combination_once():
    sweep = Sweep.parse({"space": {"seed": [0, 1], "model": {"hidden": [[8], [8, 8], [4]]}}})
    tried = {json.dumps(sweep.propose(number, [0])) for number in range(sweep.size)}
    assert len(tried) == sweep.size == 6
    assert '{"seed": 1, "model.hidden": [8, 8]}' in tried


def test_optuna_closes_in_where_random_search_does_not():
    def last_misses(search):
        sweep, history = Sweep.parse({"space": {"x": {"log_uniform": [1e-6, 1]}}, "search": search, "trials": 40}), []
        for number in range(sweep.size):
            values = sweep.propose(number, [0], history)
            history.append((values, -abs(math.log10(values["x"]) + 4)))
        return -sum(objective for _, objective in history[20:])

    assert last_misses("optuna") < last_misses("random") * 0.7


def test_a_sweep_goes_on_from_its_mirror_and_ranks_by_its_mode(tmp_path):
    space = ("sweep.space.seed=[5,6,7]", "sweep.mode=min", "sweep.objective=eval/turns_mean")
    for folder, objectives in (("here", [2.0, 1.0]), ("there", [3.0])):
        given = config("train", *TINY, *space, f"mirror={tmp_path}/mirror", f"run_dir={tmp_path / folder}")
        with Study.opened(given, Progress(quiet=True)) as study:
            for objective, trial in zip(objectives, study.open_trials(), strict=False):
                result = {"report": 1, "objective": objective, "agent_steps": 1, "by_seed": [], "finals": [{}]}
                study.note(trial, result | {"done": True})
    assert [trial.values["seed"] for trial in study.ranked()] == [6, 5, 7]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["sweep.space.algo.lrr=[1]"], "algo.lrr: unknown key. Did you mean lr"),
        (["sweep.space.seed={integer:[0,9]}"], "search=grid needs a list of values for seed"),
        (["sweep.space.seed={integer:[9,0]}"], "9 is above 0"),
        (["sweep.space.seed=3"], "sweep.space.seed: got 3"),
        (["sweep.space.seed={integer:[0,9],step:2}"], "unknown key"),
        (["sweep.space.run_dir=[a]"], "space cannot hold run_dir"),
        (["sweep.search=optuna"], "needs a number of trials"),
        (["sweep.objective=game/return"], "should start with eval/"),
        (["sweep.objective=eval/luck"], "no figure eval/luck; allowed: eval/random/win_rate"),
        (["sweep.asha.grace=1"], "asha could stop nothing"),
        (["sweep.pbt={}"], "pbt could change nothing"),
        (["sweep.pbt={}", "sweep.reports=2", "sweep.space.model.hidden=[[8]]"], "cannot hold model.hidden"),
        (["sweep.seeds=[1,1]"], "seeds should all differ"),
        (["sweep.seeds=1000000000"], "at most 32"),
        (["cluster.runners=1"], "each trial of a sweep is one process"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_is_made(tmp_path, overrides, message):
    with pytest.raises(InputError, match=message):
        train(config("train", *HUNT, "sweep=learning_rate", f"run_dir={tmp_path}/run", *overrides))
    assert not list(tmp_path.iterdir())


def test_trials_find_players_by_paths_from_the_commands_folder(commands):
    shutil.copytree(CHAMPIONS / "battlesnake", commands.folder / "old")
    (commands.folder / "mine/sweep").mkdir(parents=True)
    (commands.folder / "mine/sweep/one.yaml").write_text("space: {seed: [1]}\nreports: 1\n")
    players = ("algo.teacher=./old", "env.three_actions=true", "opponents=fixed", "opponents.players=[./old]")
    judging = ("evaluation.opponents=[random]", "evaluation.interim_games=4")
    commands.run(
        "train", "--config-dir", "mine", *TINY, "sweep=one", *players, *judging, "stop.steps=500", "run_dir=run"
    )
    assert [row["status"] for row in read_csv(commands.folder / "run/trials.csv")] == ["finished"]
