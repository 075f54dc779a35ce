"""Users' own mazes."""

import pytest

from gridarena import InputError
from gridarena.envs import check_game, gymnasium_env
from gridarena.envs.registry import make_game, make_source

MAZE = "#####\n#...#\n#.#.#\n#...#\n#####\n"
CELLS = {"agent": (1, 1), "ghost": (3, 3), "food": (1, 3), "terminal": (3, 1)}


def load(maze, **cells):
    return make_game("mini_pacman", {"maze": maze, **CELLS, **cells})


@pytest.mark.parametrize(
    "content",
    [
        MAZE.encode(),
        MAZE.rstrip().encode(),
        MAZE.replace("\n", "\r\n").encode("utf-8-sig"),
        MAZE.replace("\n", "\r").encode(),
        MAZE.replace("\n", " \t\u00a0\r\n").encode(),
        f"\n  \n{MAZE}\n\n \n".encode(),
        "".join(f"    {line}\n" for line in MAZE.split()).encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    (path := tmp_path / "my maze.txt").write_bytes(content)
    assert load(path).config() == load(str(path)).config() == load(MAZE).config() == load(MAZE.split()).config()
    assert load(path).config()["maze"] == MAZE.split()


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_file_in_another_encoding_is_refused(tmp_path, encoding):
    (path := tmp_path / "maze.txt").write_text(f"{MAZE}\u00a0", encoding)
    with pytest.raises(InputError, match=r"maze\.txt is not UTF-8 text; save it as UTF-8"):
        load(path)


def test_an_own_maze_conforms_and_its_model_is_whole():
    check_game("pacman", maze=MAZE, **CELLS)
    game = load(MAZE, agent=(2, 1), ghost_direction=3)
    assert (game.options.agent_direction, game.options.ghost_direction) == ("down", "up")
    assert all(abs(table.sum(axis=1) - 1).max() < 1e-12 for table in game.transitions())


@pytest.mark.parametrize(
    ("maze", "cells", "message"),
    [
        ("\n\n" + MAZE.replace("#.#.#", "#.#."), {}, "line 5, column 5: this row has 4 cells, and the first has 5"),
        (MAZE.replace("#.#.#", "#.#.##"), {}, "line 3, column 6"),
        (MAZE.replace("#.#.#", "#.# #"), {}, "line 3, column 4: found ' '"),
        (MAZE.replace("#.#.#", ""), {}, "line 3, column 1: this row has 0 cells"),
        ("\n" + MAZE, {"agent": (2, 2)}, r"agent=\[2, 2\] is inside a wall \(maze, line 4, column 3\)"),
        (MAZE, {"ghost": None}, r"ghost=\[5, 3\], the default, lies outside the maze"),
        (MAZE, {"agent": (-1, 1)}, "agent.0: got -1"),
        (MAZE, {"agent": (3, 1)}, "is the terminal cell"),
        (MAZE, {"agent": (1, 2), "agent_direction": "up"}, "allowed: left, right"),
        (MAZE.replace("#...#\n#.#", "#.#.#\n###"), {}, "walled in"),
        (MAZE, {"ghost_rand_prob": 1.5}, "ghost_rand_prob: got 1.5"),
        ("\n \n", {}, "is empty"),
        (["." * 129] * 3, {}, "up to 128 by 128"),
        ("missing.txt", {}, "cannot read missing.txt"),
        ("/dev/zero", {}, "far larger"),
        (7, {}, "maze: got 7"),
    ],
)
def test_bad_mazes(maze, cells, message):
    with pytest.raises(InputError, match=message):
        load(maze, **cells)


def test_a_snapshot_must_fit_the_maze():
    env = gymnasium_env("mini_pacman")
    env.reset(seed=0)
    before = env.snapshot()
    for change in ({"agent": 68}, {"prizes": [1] * 70}, {"prizes": [0]}):
        with pytest.raises(InputError, match="snapshot"):
            env.restore({**before, "state": {**before["state"], **change}})
    with pytest.raises(InputError, match="it is of mini_pacman"):
        gymnasium_env("pacman").restore(before)
    assert env.snapshot() == before


LAYOUT = "%%%%%%%\n%P. o.%\n%.%%%G%\n% ..G.%\n%%%%%.%\n%%%%%%%\n"


def test_a_berkeley_layout_loads_and_says_once_what_has_no_rule(tmp_path, recwarn):
    (path := tmp_path / "small.lay").write_bytes(LAYOUT.replace("\n", "\r\n").encode())
    game = make_game("mini_pacman", {"maze": str(path)})
    options = game.options
    assert options.maze == ["#######", "#.....#", "#.###.#", "#.....#", "#####.#", "#######"]
    assert (options.agent, options.ghost, options.food) == ((1, 1), (2, 5), (4, 5))
    assert options.terminal == (3, 4)  # (3, 5) is farther, but would cut the food off
    assert make_source(game.config()).options == options
    (warning,) = recwarn
    assert "no rule for capsules (1 here), or for more than one ghost (2 here), or for more" in str(warning.message)
    assert make_game("pacman_with_coins", {"maze": LAYOUT, "ghost": (3, 1)}).options.ghost == (3, 1)


@pytest.mark.parametrize(
    ("old", "new", "message"), [("G", " ", "has 0 G"), ("o", "P", "has 2 P"), ("o", "#", "line 2, column 5")]
)
def test_a_berkeley_layout_that_cannot_be_played_says_why(old, new, message):
    with pytest.raises(InputError, match=message):
        make_game("mini_pacman", {"maze": LAYOUT.replace(old, new)})
