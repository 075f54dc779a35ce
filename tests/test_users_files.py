"""No command overwrites or deletes a file that it did not write."""

import pytest

from gridarena import InputError
from gridarena.training.command import train
from tests.support import TINY, config, results_of

GAME = ("env=battlesnake", "players=[random]")


def leave(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("mine")
    return path


@pytest.mark.parametrize(
    ("name", "more", "message"),
    [
        *((name, (), "overwritten") for name in ("config.yaml", "metrics.jsonl", "best/a", "evaluation.json")),
        ("sweep.json", (), "sweep.json is damaged"),
        ("0/checkpoints/000000001.safetensors", ("sweep=learning_rate",), "holds a single run"),
    ],
)
def test_training_refuses_a_folder_that_is_in_use(tmp_path, name, more, message):
    mine = leave(tmp_path / name)
    with pytest.raises(InputError, match=message):
        train(config("train", *TINY, f"run_dir={tmp_path}", *more))
    assert mine.read_text() == "mine"


@pytest.mark.parametrize("name", ["results.json", "game.gif", "seeds.csv", "replays/3.json"])
def test_evaluation_refuses_a_folder_that_is_in_use(tmp_path, name):
    mine = leave(tmp_path / "out" / name)
    with pytest.raises(InputError, match="would be replaced"):
        results_of(tmp_path, *GAME)
    assert mine.read_text() == "mine"


def test_evaluation_replaces_only_its_own_report(tmp_path):
    results_of(tmp_path, *GAME, "keep_games=[17]", "replays=0")
    leave(tmp_path / "out/replays/17-notes.json")
    results_of(tmp_path, *GAME, "replays=0")
    assert [path.name for path in (tmp_path / "out/replays").iterdir()] == ["17-notes.json"]


def test_each_job_of_a_multirun_keeps_its_report(commands):
    commands.run("evaluate", "-m", *GAME, "seed=1,2", "games=4", "gif=false", "html=false", "out=out")
    first, second = (commands.folder / f"out/{job}/games.csv" for job in range(2))
    assert first.read_text() != second.read_text()
