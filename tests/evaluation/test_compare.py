import json
import warnings

import matplotlib as mpl
import numpy as np
import pytest
import yaml
from PIL import Image

import gridarena
from gridarena import InputError
from gridarena.errors import InputWarning
from gridarena.evaluation.compare.command import compare
from gridarena.evaluation.compare.groups import Run, grouped
from tests.support import TINY, config, metrics_of, read_csv, results_of, two_methods


def fake_run(folder, lr, seed, length=10, **more):
    """Its strength at n thousand steps is lr * n + seed / 100."""
    folder.mkdir(parents=True)
    (folder / "config.yaml").write_text(
        yaml.safe_dump({"seed": seed, "env": {"name": "a"}, "algo": {"lr": lr}, **more})
    )
    lines = [
        {"agent_steps": 100 * n + seed, "seconds": n * (1 + lr), "game/turns": n} for n in range(1, 10 * length + 1)
    ]
    for n, line in enumerate(lines[9::10], start=1):
        line |= {"eval/at_steps": 1000 * n, "eval/strength": lr * n + seed / 100, "eval/random/win_rate": 1}
    (folder / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    final = {"agent_steps": lines[-1]["agent_steps"], "against": [{"name": "random", "win_rate": 0.5 + lr}]}
    (folder / "evaluation.json").write_text(json.dumps(final))
    return folder


@pytest.fixture
def runs(tmp_path):
    for number, (lr, seed) in enumerate((lr, seed) for lr in (0.098, 0.02) for seed in range(3)):
        fake_run(tmp_path / f"runs/{number}", lr, seed)
    (tmp_path / "runs/multirun.yaml").touch()
    return tmp_path / "runs"


def compared(runs, *overrides):
    compare(config("compare", f"runs=[{runs}]", f"out={runs.parent}/out", *overrides))
    return read_csv(runs.parent / "out/curves.csv"), read_csv(runs.parent / "out/table.csv")


def test_one_command_writes_the_figure_and_the_table_in_every_form(commands, runs):
    (commands.folder / "torch.py").write_text("raise ImportError('comparing should need no torch')")
    commands.run(
        "compare", *map(str, runs.iterdir()), "group_by=algo.lr", "metrics=[eval/strength,game/turns]", "out=a"
    )
    out = commands.folder / "a"
    curves, (slow, quick) = read_csv(out / "curves.csv"), read_csv(out / "table.csv")
    points = [row for row in curves if (row["metric"], row["group"]) == ("eval/strength", "algo.lr=0.098")]
    assert [float(row["steps"]) for row in points] == list(range(1000, 10_001, 1000))
    np.testing.assert_allclose([float(row["interquartile_mean"]) for row in points], 0.098 * np.arange(1, 11) + 0.01)
    assert float(points[-1]["low"]) < 0.99 < float(points[-1]["high"]) < 1.02
    assert (slow["group"], float(slow["final/random/win_rate"])) == ("algo.lr=0.02", pytest.approx(0.52))
    assert float(quick["P(better than the first)"]) == 1 > 0.6 > float(quick["P(better than the first)_low"])
    assert Image.open(out / "curves.png").width > 1500
    assert (out / "curves.pdf").read_bytes().startswith(b"%PDF")
    assert "algo.lr=0.098" in (out / "curves.svg").read_text()
    assert r"{algo.lr=0.02} & $3$ & $0.520$" in (out / "table.tex").read_text()
    run = json.loads((out / "marl_eval.json").read_text())["gridarena"]["a"]["algo.lr=0.02"]["run_2"]
    assert (run["step_3"]["step_count"], run["step_3"]["eval_strength"]) == (3000, [pytest.approx(0.07)])
    assert run["absolute_metrics"].keys() == {"eval_strength", "game_turns"}


def test_a_short_run_ends_its_groups_curve_and_the_table(runs):
    with (fake_run(runs / "6", 0.02, 3, length=4) / "metrics.jsonl").open("a") as file:
        file.write('{"agent_steps": 99')
    with pytest.warns(InputWarning, match="leaves out"), pytest.warns(InputWarning, match="runs/6 has 4,003 steps"):
        curves, table = compared(runs)
    assert {row["group"]: float(row["steps"]) for row in curves} == {"algo.lr=0.02": 4000, "algo.lr=0.098": 10_000}
    assert float(table[1]["eval/strength at 4,000 steps"]) == pytest.approx(0.402)
    assert "final/random/win_rate" not in table[0]


def test_against_seconds_and_names_stay_text(runs):
    compare(config("compare", f"runs=[{runs}/*]", f"out={runs}/out", "x=seconds") | {"names": ["=a_$^{", "_b & 5%"]})
    curves = read_csv(runs / "out/curves.csv")
    assert (curves[-1]["group"], float(curves[-1]["seconds"]), curves[0]["group"]) == (
        "_b & 5%",
        pytest.approx(109.8),
        "'=a_$^{",
    )
    assert r"{=a\_\$\textasciicircum{}\{}" in (runs / "out/table.tex").read_text()
    assert "_b &amp; 5%" in (runs / "out/curves.svg").read_text()


def test_a_stopped_runs_interval_is_possible_and_unlike_speeds_compare_by_seconds(runs):
    for run in runs.glob("[0-5]"):
        lines = [line | {"agent_steps": line["agent_steps"] * 100 ** (run.name < "3")} for line in metrics_of(run)[:-1]]
        lines = [{key: value for key, value in line.items() if key != "eval/at_steps"} for line in lines]
        lines[89]["eval/random/win_rate"] = 1 - int(run.name) % 3 / 5
        (run / "metrics.jsonl").write_text("\n".join(map(json.dumps, lines)))
    with pytest.warns(InputWarning, match="there is no marl_eval.json"):
        curves, _ = compared(runs, "x=seconds", "metrics=[eval/random/win_rate]")
    assert max(float(row["high"]) for row in curves) == 1


def test_groups_are_in_the_natural_order_of_their_values(tmp_path):
    values = [-1, 1e-05, 0.0003, 2, 10, None, [64], [128], "layer2", "layer10"]
    runs = [Run(tmp_path, {"key": value}, []) for value in reversed(values)]
    assert list(grouped(runs, ["key"])) == [f"key={value}" for value in values]


def test_runs_that_are_not_seeds_of_one_method_are_pointed_out(runs):
    fake_run(runs / "6", 0.02, 3, frame_stack=2)
    with pytest.warns(InputWarning, match="leaves out"), pytest.warns(InputWarning, match="they differ in frame_stack"):
        compared(runs, "group_by=algo.lr")


@pytest.fixture
def marl_eval(runs, monkeypatch):
    """Compares, and gives each run's last strength by environment, task and algorithm, if marl-eval's rules hold."""
    monkeypatch.setattr("gridarena.evaluation.compare.command.figure_files", lambda panels, axis: {})  # it is slow

    def read(**changes):
        compare(config("compare", f"runs=[{runs}]", f"out={runs.parent}/out") | changes)
        found = {}
        for environment, tasks in json.loads((runs.parent / "out/marl_eval.json").read_text()).items():
            first_task = next(iter(tasks.values()))
            for task, algorithms in tasks.items():
                assert algorithms.keys() == first_task.keys()
                for name, numbered in algorithms.items():
                    assert "," not in name
                    assert numbered.keys() == next(iter(first_task.values())).keys()
                    finals = (run["absolute_metrics"]["eval_strength"][0] for run in numbered.values())
                    found[environment, task, name] = [round(final, 2) for final in finals]
        return found

    return read


def test_marl_eval_gets_no_comma_and_no_names_that_it_would_confuse(runs, marl_eval):
    assert marl_eval(names=["PPO, slow", "PPO, quick"]) == {
        ("gridarena", "a", "PPO; slow"): [0.2, 0.21, 0.22],
        ("gridarena", "a", "PPO; quick"): [0.98, 0.99, 1.0],
    }
    with pytest.warns(InputWarning, match="no marl_eval.json: .*ignores case"), pytest.raises(FileNotFoundError):
        marl_eval(names=["ppo", "PPO"])


@pytest.mark.filterwarnings("ignore:the runs of .* are not seeds of one method")
@pytest.mark.parametrize("group_by", [[], ["algo.lr"], ["env.name", "algo.lr"]])
def test_marl_eval_gets_two_games_as_tasks_of_the_same_algorithms(runs, marl_eval, group_by):
    for lr in (0.098, 0.02):
        for seed in (3, 4, 5):
            fake_run(runs / f"b-{lr}-{seed}", lr, seed, env={"name": "b", "width": 5})
    assert marl_eval(group_by=group_by) == {
        ("gridarena", "a", "algo.lr=0.02"): [0.2, 0.21, 0.22],
        ("gridarena", "a", "algo.lr=0.098"): [0.98, 0.99, 1.0],
        ("gridarena", "b", "algo.lr=0.02"): [0.23, 0.24, 0.25],
        ("gridarena", "b", "algo.lr=0.098"): [1.01, 1.02, 1.03],
    }


def test_marl_eval_gets_a_game_with_other_methods_as_another_environment(runs, marl_eval):
    fake_run(runs / "6", 0.05, 0, env={"name": "b"})
    assert marl_eval() == {
        ("a", "a", "algo.lr=0.02"): [0.2, 0.21, 0.22],
        ("a", "a", "algo.lr=0.098"): [0.98, 0.99, 1.0],
        ("b", "b", "algo.lr=0.05"): [0.5],
    }


def test_marl_eval_gets_equal_numbers_of_runs_and_the_rest_are_named(runs, marl_eval):
    fake_run(runs / "10", 0.02, 3)
    with pytest.warns(InputWarning, match=r"has 3 of each method in each game, and leaves out \S+runs/10\. "):
        assert marl_eval()["gridarena", "a", "algo.lr=0.02"] == [0.2, 0.21, 0.22]
    assert [row["runs"] for row in read_csv(runs.parent / "out/table.csv")] == ["4", "3"]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("metrics=eval/strenght", "has no eval/strenght; it has eval/strength"),
        ("group_by=lr", "no run has lr; they differ in algo.lr"),
        ("names=[a]", "each of these groups"),
        ("runs=[nowhere]", "nowhere is no run folder"),
        ("runs=[]", "name the runs"),
    ],
)
def test_bad_input(runs, override, message):
    with pytest.raises(InputError, match=message):
        compared(runs, override)


def test_every_steps_puts_real_runs_points_at_the_same_steps_and_a_slow_evaluation_shows(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("gridarena.training.runs.progress.FIRST_LINE_SECONDS", 0)
    for seed in "01":
        settings = "evaluation.every_steps=2000", "evaluation.opponents=[random]", "stop.steps=6500"
        gridarena.train(*TINY, *settings, f"seed={seed}", f"run_dir={tmp_path}/runs/{seed}")
    assert "evaluating: 0 of 16 games" in capsys.readouterr().out  # 8 in each way to play
    first, second = (
        [line["agent_steps"] for line in metrics_of(tmp_path / "runs" / seed) if "eval/at_steps" in line]
        for seed in "01"
    )
    assert first != second
    assert [float(row["steps"]) for row in compared(tmp_path / "runs")[0]] == [2000, 4000, 6000]


def test_runs_with_only_a_final_evaluation_give_their_table_and_every_file_has_the_warnings(runs):
    compared(runs)
    for run in runs.glob("[0-9]"):
        lines = [{key: value for key, value in line.items() if "eval/" not in key} for line in metrics_of(run)]
        (run / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    out = runs.parent / "out"
    with pytest.warns(InputWarning, match=(caution := "has only a final evaluation")):
        compare(config("compare", f"runs=[{runs}]", f"out={out}"))
    assert {path.name for path in out.iterdir()} == {"table.csv", "table.tex", "warnings.txt"}
    assert [float(row["final/random/win_rate"]) for row in read_csv(out / "table.csv")] == pytest.approx([0.52, 0.598])
    with pytest.warns(InputWarning, match=caution):
        compared(runs, "metrics=[eval/strength,game/turns]")
    for name in ("table.csv", "table.tex", "warnings.txt", "curves.svg", "curves.png", "curves.pdf"):
        assert caution.encode() in (out / name).read_bytes()


def test_a_former_strength_is_left_out_beside_ratings(runs):
    for run in runs.glob("[0-9]"):
        lines = metrics_of(run)
        for line in lines[0 if run.name != "0" else 50 :]:
            line |= {"eval/strength_low": 0} if "eval/strength" in line else {}
        (run / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    with pytest.warns(InputWarning, match="runs/0 has logged eval/strength as a win rate"):
        curves, _ = compared(runs)
    assert min(float(row["steps"]) for row in curves if row["group"] == "algo.lr=0.098") == 6000


def test_a_name_is_drawn_or_refused(runs, monkeypatch):
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
    with pytest.raises(InputError, match="no installed font can draw 方法 in 'b 方法'"):
        compared(runs, "names=[a,b 方法]")
    assert not (runs.parent / "out").exists()
    compared(runs, "names=[быстро,αργά]")
    # One that comes with Matplotlib, and has letters that its usual font lacks
    other = f"{mpl.get_data_path()}/fonts/ttf/STIXGeneral.ttf"
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", lambda: [other])
    with warnings.catch_warnings(action="error"):
        compared(runs, "names=[a,\N{MATHEMATICAL SCRIPT CAPITAL A}]")
    assert "STIXGeneral" in (runs.parent / "out/curves.svg").read_text()


def test_evaluations_give_a_line_for_each_method_across_their_conditions(tmp_path):
    runs, reports = two_methods(tmp_path), tmp_path / "reports"
    found = {
        f"{size}x{size}": results_of(
            reports / str(size), f"players=[{runs}/*,random]", f"env.size=[{size},{size}]", "games=4", "replays=0"
        )
        for size in (10, 5)
    }
    curves, table = compared(reports, "x=env.size")
    assert [(row["group"], row["env.size"]) for row in curves] == [
        (f"method={method}, against random", size) for method in "ab" for size in ("5x5", "10x10")
    ]
    for row in curves:
        (method,) = (each for each in found[row["env.size"]]["across_seeds"] if row["group"].startswith(each["name"]))
        assert [float(row[key]) for key in ("value", "value_low", "value_high")] == [
            method["win_rate"],
            *method["win_rate_ci"],
        ]
    assert compared(reports) == (curves, table)  # since they differ in nothing else
    with pytest.raises(InputError, match=r"x: got env\.sise, .* they differ in env\.size"):
        compared(reports, "x=env.sise")
    with pytest.raises(InputError, match=r"both have .* at seed=0\. .* group_by=\[env.size\]"):
        compared(reports, "x=seed")
    with pytest.raises(InputError, match="the evaluations have no wins; they have win_rate"):
        compared(reports, "metrics=wins")
