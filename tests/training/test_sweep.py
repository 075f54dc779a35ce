"""Sweeps under a real Ray Tune, and the parts that need none."""

import json
import math
import signal

import pytest
import yaml

from gridarena import InputError
from gridarena.training.command import train
from gridarena.training.runs.progress import Progress
from gridarena.training.sweeps.space import Sweep
from gridarena.training.sweeps.study import Study
from tests.offline_wandb import read_run
from tests.support import TINY, config, make_task, metrics_of, read_csv, wait_until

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
    assert float(rows[0]["confirmed"]) == json.loads((run / "0/evaluation.json").read_text())["against"][0]["win_rate"]
    for row in rows[:3]:
        trial, logged = run / row["trial"], read_run(run / row["trial"])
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


def test_a_trial_is_given_the_maze_and_not_its_path(tmp_path):
    base = make_task("env=mini_pacman").config
    (maze := tmp_path / "maze.txt").write_text("\n".join(rows := base.env["maze"]))
    base = base.model_copy(update={"env": base.env | {"maze": str(maze)}})
    study = Study(tmp_path, base, Sweep.parse({"space": {"seed": [0]}}), Progress(quiet=True))
    assert study.leg_of(next(study.open_trials())).config["env"]["maze"] == rows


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
    base = make_task(f"mirror={tmp_path}/mirror").config
    sweep = Sweep.parse({"space": {"seed": [5, 6, 7]}, "mode": "min", "objective": "eval/turns_mean"})
    for folder, objectives in (("here", [2.0, 1.0]), ("there", [3.0])):
        study = Study(tmp_path / folder, base, sweep, Progress(quiet=True))
        for objective, trial in zip(objectives, study.open_trials(), strict=False):
            study.report(trial, 1, objective, agent_steps=1)
            study.close(trial)
        study.wait_for_mirror()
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
        (["cluster.runners=1"], "each trial of a sweep is one process"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_is_made(tmp_path, overrides, message):
    with pytest.raises(InputError, match=message):
        train(config("train", *HUNT, "sweep=learning_rate", f"run_dir={tmp_path}/run", *overrides))
    assert not list(tmp_path.iterdir())
