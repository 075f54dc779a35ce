"""All trials of a sweep are judged on one game."""

import json

import gymnasium
import pytest

from gridarena import InputError
from gridarena.training.checks import checked_task
from gridarena.training.config import TrainConfig
from gridarena.training.runs.progress import Progress
from gridarena.training.sweeps.study import Study
from tests.support import TINY, config, read_csv


class Wage(gymnasium.Env):
    """It pays the same whatever is done, so no trial can be better than another."""

    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, wage=5e-6, states=2):
        self.wage, self.observation_space = wage, gymnasium.spaces.Discrete(states)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, self.wage, True, False, {}


WAGE = ("env=custom", f"env._target_={__name__}.Wage")


def tasks_of(folder, *overrides):
    with Study.opened(config("train", *TINY, *overrides, f"run_dir={folder}/run"), Progress(quiet=True)) as study:
        runs = [run for trial in study.open_trials() for run in study.runs_of(trial)]
    return [checked_task(TrainConfig.of_command(run)) for run in runs]


@pytest.mark.parametrize(
    ("game", "key", "values", "judged"),
    [
        ((), "death_reward", [-5, 0], -1),
        ((), "food_reward", [-5, 0], 0.1),
        ((), "size", [[7, 7], [11, 11]], [9, 9]),
        (("evaluation.env.min_food_count=2",), "min_food_count", [1, 8], 2),
        (WAGE, "wage", [1, 100], 5e-6),
        ((*WAGE, "env.wage=7"), "wage", [1, 100], 7),
        (("env=custom", "env.id=Pendulum-v1"), "g", [9, 1], 9),
    ],
    ids=str,
)
def test_trials_train_on_their_own_games_and_are_judged_on_one(tmp_path, game, key, values, judged):
    first, second = tasks_of(tmp_path, *game, f"sweep.space.env.{key}={json.dumps(values)}")
    assert [task.source.config()[key] for task in (first, second)] == values
    assert first.judged_on.config() == second.judged_on.config()
    assert first.judged_on.config()[key] == judged


def test_options_that_follow_from_a_swept_one_are_the_same_for_all(tmp_path):
    first, second = tasks_of(tmp_path, "env=ffa_snake", "sweep.space.env.preset=[small,standard]")
    assert first.source.config() != second.source.config()
    assert first.judged_on.config() == second.judged_on.config()


def test_a_view_stays_the_trials_own(tmp_path):
    tasks = tasks_of(tmp_path, "sweep.space.env.view_radius=[2,3]", "sweep.space.env.kill_reward=[9]")
    judged = [task.judged_on.options for task in tasks]
    assert [(each.view_radius, each.kill_reward) for each in judged] == [(2, 1), (3, 1)]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["env.view=planes", "sweep.space.env.size=[[9,9],[7,7]]"], r"a trial with env.size=\[7,7\] cannot play"),
        ([*WAGE, "sweep.space.env.states=[2,3]", "sweep.space.env.wage=[5e-6]"], "a trial with env.states=3 cannot"),
        (["sweep.space.evaluation.env.win_reward=[1,2]"], "cannot hold evaluation.env.win_reward"),
        (["sweep=population", "sweep.space.env.win_reward=[1,2]"], "cannot hold env.win_reward"),
    ],
)
def test_a_space_that_no_one_game_can_judge_is_refused(tmp_path, overrides, message):
    with pytest.raises(InputError, match=message):
        tasks_of(tmp_path, *overrides)


def test_a_resumed_sweep_judges_as_it_began(tmp_path):
    def judged():
        return [task.judged_on.config()["wage"] for task in tasks_of(tmp_path, *WAGE, "sweep.space.env.wage=[1,2]")]

    assert judged() == judged() == [5e-6, 5e-6]
    record = json.loads((path := tmp_path / "run/sweep.json").read_text())
    record["config"]["evaluation"]["env"] = {}  # as an earlier release stored it
    path.write_text(json.dumps(record))
    assert judged() == [1, 2]


def test_a_trial_gains_nothing_by_paying_itself_more(commands):
    space = ("sweep.space.env.wage=[1,100]", "sweep.side_by_side=1", "stop.steps=200", "evaluation.games=4")
    printed = commands.run("train", *TINY, *WAGE, *space, "run_dir=run").stdout
    assert "Every trial is judged with env.wage=5e-06" in printed
    assert "trial 1 finished: eval/strength 5e-06" in printed
    rows = read_csv(commands.folder / "run/trials.csv")
    assert [float(row[key]) for row in rows for key in ("objective", "confirmed")] == pytest.approx([5e-6] * 4)
