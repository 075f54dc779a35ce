import json

import numpy as np
import pytest
from PIL import Image

import gridarena
from gridarena import InputError
from gridarena.evaluation.film import replay_command
from gridarena.training.collect.initial_pool import initial_pool
from tests.support import assert_same, config, make_collector, make_task, read_csv, results_of, untrained_policy


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    results_of(folder, "env=battlesnake", "players=[flood_fill,flood_fill]", "replays=1")
    return folder / "out/replays/0.json"


@pytest.mark.parametrize(
    "game",
    [
        ("env=battlesnake",),
        ("env=ffa_snake",),
        ("env=solo_snake", "env.width=6", "env.height=6"),
        ("env=mini_pacman_with_coins",),
        ("env=mini_pacman", "safety=shield"),
        ("env=custom", "env._target_=examples.treasure_hunt.TreasureHunt"),
    ],
    ids=lambda game: game[0],
)
def test_a_replay_ends_as_its_game_did(tmp_path, game):
    policy = untrained_policy(tmp_path / "policy", *game)
    results_of(tmp_path, f"players=[{policy},random]", "sample=true", "replays=4", "keep_games=[17]")
    games, paths = read_csv(tmp_path / "out/games.csv"), list((tmp_path / "out/replays").iterdir())
    assert tmp_path / "out/replays/17.json" in paths
    assert len(paths) >= 4
    for path in paths:
        replay, row = gridarena.load_replay(path), games[int(path.stem)]
        assert path.stat().st_size < 3000 + 2 * replay.moves.size
        end = replay.at(replay.turns)
        assert (end.over[0], end.turns[0]) == (True, int(row["turns"]))
        assert end.results(np.array([0])).score[0].tolist() == [float(row[f"{seat}.score"]) for seat in end.game.agents]


def test_a_turn_becomes_a_position_a_snapshot_or_the_end_of_a_gif(saved, tmp_path):
    replay = gridarena.load_replay(saved)
    replay_command(config("replay", f"file={saved}", "turn=-3", f"out={tmp_path}/start.json"))
    env = gridarena.parallel_env(**replay.env)
    env.reset(options=json.loads((tmp_path / "start.json").read_text()))
    assert env.position() == replay.position(replay.turns - 3) != replay.position(-4)
    env.restore(replay.snapshot(5))
    assert env.position() == replay.position(5)
    replay_command(config("replay", f"file={saved}", "turn=6", f"out={tmp_path}/game.gif"))
    assert Image.open(tmp_path / "game.gif").n_frames == 7
    with pytest.raises(InputError, match="has turns 0 to"):
        replay.position(replay.turns + 1)
    with pytest.raises(InputError, match="not be the replay itself"):
        replay_command(config("replay", f"file={saved}", f"out={saved}"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda stored: {"format": 7}, "has format 7"),
        (lambda stored: {"seed": "0" * 16}, "do not lead to the ending"),
        (lambda stored: {"moves": [moves[:-1] for moves in stored["moves"]]}, "do not lead to the ending"),
        (lambda stored: {"moves": [[99]] * 4}, "a move that battlesnake does not have"),
        (lambda stored: {"moves": [[0], [], [], []]}, "for each of 4 seats"),
        (lambda stored: {"env": {"_target_": "os.getcwd"}}, "which you have not named"),
        (lambda stored: {"env": {"name": "chess"}}, "there is no game 'chess'"),
    ],
)
def test_a_damaged_replay_is_refused_by_name(saved, tmp_path, change, message):
    stored = json.loads(saved.read_text())
    (tmp_path / "bad.json").write_text(json.dumps(stored | change(stored)))
    with pytest.raises(InputError, match=f"bad.json cannot be opened: .*{message}"):
        gridarena.load_replay(tmp_path / "bad.json")


def test_a_replay_that_an_editor_has_saved_again_still_opens(saved, tmp_path):
    text = json.dumps(json.loads(saved.read_text()), indent=2, sort_keys=True).replace("\n", "\r\n")
    (tmp_path / "saved.json").write_bytes(text.encode("utf-8-sig"))
    assert_same(gridarena.load_replay(tmp_path / "saved.json").moves, gridarena.load_replay(saved).moves)


def test_the_failure_pool_starts_from_a_replays_turn_with_its_frame_stack(saved):
    seen = []
    for runner in ("batched", "pettingzoo"):
        own = (f"replay.files=[{saved}:9]", "replay.fraction=0.25", "frame_stack=2", f"runner={runner}")
        task = make_task(*own, "env.three_actions=false")  # a PettingZoo env with three cannot open by going down
        collector = make_collector(task)
        collector.load(initial_pool(task))
        collector._restart(np.ones(16, bool))
        assert collector.simulator.turns.tolist() == [9] * 4 + [0] * 12
        seen.append(collector.observer.observation.planes[0].copy())
    assert_same(*seen)
    replay = gridarena.load_replay(saved)
    env = gridarena.parallel_env(**replay.env)
    assert_same(seen[0][0], np.concatenate([env.restore(replay.snapshot(turn))[0]["snake_0_0"] for turn in (8, 9)]))


def test_a_folder_of_replays_gives_its_failures_and_another_game_is_refused(saved):
    own = (f"replay.files=[{saved.parent}]", "replay.fraction=0.25")
    replay = gridarena.load_replay(saved)
    deaths = sum(not snake["body"] for snake in replay.position(replay.turns)["snakes"])
    assert initial_pool(make_task(*own))["pool"]["added"] == deaths > 1
    for change, message in (("env.size=[11,11]", "is not this game"), ("env.min_food_count=9", "goes another way")):
        with pytest.raises(InputError, match=f"0.json: .*{message}"):
            initial_pool(make_task(*own, change))
