"""`gridarena import`, and failure replay from what it writes."""

import gzip
import json

import numpy as np
import pytest

import gridarena
from gridarena import InputError
from gridarena.envs.snakes.board import DIRECTION_NAMES
from gridarena.errors import InputWarning
from gridarena.training.collect.initial_pool import initial_pool
from tests.official.data import RECORDINGS, imported, needs_recordings, survivors
from tests.support import ROOT, allowed_actions, make_task

NAME = "official_battlesnake"
STEPS = dict(zip(DIRECTION_NAMES, [(0, 1), (0, -1), (-1, 0), (1, 0)], strict=True))


def leads(move, start, end, size=1000):
    return all((a + step - b) % size == 0 for a, step, b in zip(start, STEPS[DIRECTION_NAMES[move]], end, strict=True))


@needs_recordings
@pytest.mark.parametrize("name", ["standard", "royale", "wrapped"])
def test_the_clis_records(tmp_path, name):
    _, *turns, result = map(json.loads, (file := RECORDINGS / f"cli-{name}.jsonl").read_text().splitlines())
    (replay,) = imported(tmp_path, file)
    assert survivors(replay) == ([] if result["isDraw"] else [result["winnerName"]])
    assert replay.turns == len(turns) - 1
    heads = [{each["name"]: tuple(each["head"].values()) for each in turn["board"]["snakes"]} for turn in turns]
    for moves, before, after in zip(replay.moves, heads, heads[1:], strict=False):
        assert all(
            leads(moves[replay.players.index(key)], before[key], after[key], turns[0]["board"]["width"])
            for key in after
        )
    for key in ("food", "hazards"):
        assert sorted(replay.position(-1)[key]) == sorted([*each.values()] for each in turns[-2]["board"][key])


@needs_recordings
@pytest.mark.parametrize("number", [1, 2])
def test_the_ladders_records(tmp_path, number):
    frames = json.loads(gzip.decompress((file := RECORDINGS / f"ladder-{number}.json.gz").read_bytes()))["frames"]
    (replay,) = imported(tmp_path, file)
    assert replay.turns == len(frames) - 1
    fates = [each.get("fate") for each in replay.position(replay.turns)["snakes"]]
    assert fates == [each["Death"] and each["Death"]["Cause"] for each in frames[-1]["Snakes"]]
    heads = [[tuple(each["Body"][0].values()) for each in frame["Snakes"]] for frame in frames]
    assert all(all(map(leads, *turn)) for turn in zip(replay.moves, heads, heads[1:], strict=False))


def test_a_stored_record_of_the_server_imports_as_the_game_that_it_was(tmp_path):
    """The file has to open for ever. Never write it again."""
    (replay,) = imported(tmp_path, ROOT / "tests/stored/format_2/server_record.jsonl")
    moves = [[DIRECTION_NAMES[move] for move in turn] for turn in replay.moves]
    assert moves == [["up", "left"], ["right", "up"], ["up", "up"], ["right", "left"]]
    assert (replay.position(0)["food"], replay.position(0)["hazards"]) == ([[1, 2]], [[4, 1]])
    assert replay.position(replay.turns)["snakes"] == [
        {"body": [[3, 3], [2, 3], [2, 2], [1, 2]], "health": 97},
        {"body": [[3, 3], [4, 3], [4, 2]], "health": 82, "fate": "head-collision", "killer": 0, "died_on": 4},
    ]
    assert survivors(replay) == ["snake_0"]


def played(seed=0, **options):
    """A game's requests to its first seat, its positions, and its moves."""
    env, generator = gridarena.parallel_env(NAME, **options), np.random.default_rng(seed)
    _, infos = env.reset(seed=seed)
    requests, positions, moves = [env.request("snake_0")], [env.position()], []
    while env.agents:
        *_, infos = env.step(actions := allowed_actions(infos, env.agents, generator))
        requests.append(env.request("snake_0"))
        positions.append(env.position())
        moves.append([actions.get(agent, 0) for agent in env.possible_agents])
    return requests, positions, moves


def as_ladder(positions, ruleset):
    def cells(points):
        return [{"X": x, "Y": y} for x, y in points]

    def snake(seat, each):
        death = {"Cause": each["fate"], "Turn": each["died_on"], "EliminatedBy": ""} if "fate" in each else None
        return {
            "ID": f"id{seat}",
            "Name": f"snake {seat}",
            "Body": cells(each["body"]),
            "Health": each["health"],
            "Death": death,
        }

    frames = [
        {
            "Turn": each["turn"],
            "Snakes": list(map(snake, range(9), each["snakes"])),
            "Food": cells(each["food"]),
            "Hazards": cells(each["hazards"]),
        }
        for each in positions
    ]
    return {"ID": "a", "Width": 11, "Height": 11, "Ruleset": {"name": ruleset, "damagePerTurn": "30"}}, frames


def write_lines(path, documents):
    path.write_text("".join(json.dumps(each) + "\n" for each in documents))
    return path


@pytest.mark.parametrize("ruleset", ["standard", "wrapped", "royale", "constrictor"])
def test_every_wrapper_of_the_ladder_gives_the_game_back(tmp_path, ruleset):
    _, positions, moves = played(ruleset=ruleset, num_snakes=3, hazard_damage=30, shrink_every=4)
    game, frames = as_ladder(positions, ruleset)
    events = [*({"Type": "frame", "Data": each} for each in frames), {"Type": "game_end", "Data": game}]
    files = [write_lines(tmp_path / "events.jsonl", events), tmp_path / "saved.json"]
    files[1].write_text(json.dumps({"game": game, "frames": frames, "more": 1}, indent=2), "utf-8-sig", newline="\r\n")
    pages = {"Game": game, "LastFrame": frames[-1]}, {"Count": 4, "Frames": frames[:4]}, {"Frames": frames[4:]}
    files += [write_lines(tmp_path / f"page{index}.json", [page]) for index, page in enumerate(pages)]
    replays = imported(tmp_path, *files)
    assert [(each.moves.tolist(), each.positions) for each in replays] == [(moves, positions)] * 3


@pytest.mark.parametrize("seed", range(6))
def test_a_servers_record_ends_with_its_snakes_death_or_the_games_end(tmp_path, seed):
    requests, positions, moves = played(seed, num_snakes=3)
    last = positions[-1]["snakes"][0].get("died_on", len(moves))
    lines = [*(each | {"move": "up"} for each in requests[2:last]), requests[-1] | {"end": True}]
    (replay,) = imported(tmp_path, write_lines(tmp_path / "game.jsonl", [requests[0] | {"move": "up"}, *lines]))
    assert replay.moves[:, 0].tolist() == [each[0] for each in moves[2:last]]  # it begins after the gap
    assert replay.position(replay.turns)["snakes"][0]["body"] == positions[last]["snakes"][0]["body"]


@pytest.mark.parametrize("seed", range(6))
def test_the_dead_that_a_server_leaves_on_the_board_stay_dead(tmp_path, seed):
    requests, positions, moves = played(seed, num_snakes=6)
    for request, position in zip(requests, positions, strict=True):
        request["board"]["snakes"] = [
            {"id": f"snake_{seat}", "health": each["health"], "body": [{"x": x, "y": y} for x, y in each["body"]]}
            for seat, each in enumerate(position["snakes"])
        ]
        request["you"] = request["board"]["snakes"][0]
    (replay,) = imported(tmp_path, write_lines(tmp_path / "game.jsonl", requests))
    assert (replay.moves.tolist(), replay.guessed) == (moves, [])


def test_bad_files_are_named_and_the_good_ones_kept(tmp_path, capsys):
    requests = played()[0]
    torn = write_lines(tmp_path / "torn.jsonl", requests)
    torn.write_text(torn.read_text()[:-50])
    cheating = json.loads(json.dumps(requests))
    cheating[3]["board"]["snakes"][0]["health"] = 5
    bad = {
        write_lines(tmp_path / "cheating.jsonl", cheating): "turn 3 does not follow",
        write_lines(tmp_path / "newer.jsonl", [requests[0] | {"format": 9}]): "format 9",
        write_lines(tmp_path / "other.json", [{"a": 1}]): "holds no turn",
        write_lines(tmp_path / "text.json.gz", requests): "cannot be read",
        write_lines(tmp_path / "two.jsonl", [*requests, requests[0] | {"game": {"id": "b"}}]): "holds 2 games",
        tmp_path / "missing.json": "No such file",
    }
    with pytest.raises(SystemExit, match="1"):
        imported(tmp_path, torn, *bad)
    said = capsys.readouterr().err.splitlines()
    assert all(any(str(path) in line and reason in line for line in said) for path, reason in bad.items())
    assert [gridarena.load_replay(each).turns for each in tmp_path.glob("out/replays/*")] == [len(requests) - 2]


def test_failure_replay_starts_before_the_named_snakes_losses(tmp_path):
    games = [played(seed)[1] for seed in range(4)]
    imported(
        tmp_path, *(write_lines(tmp_path / f"{n}.json", [as_ladder(each, "standard")]) for n, each in enumerate(games))
    )
    settings = f"env={NAME}", "env.hazard_damage=30", "replay.fraction=0.5", f"replay.files=[{tmp_path}/out/replays]"
    imported(tmp_path, write_lines(tmp_path / "three.json", [as_ladder(played(num_snakes=3)[1], "standard")]))
    with pytest.warns(InputWarning, match="1 of them, such as .*three.* are left out"):
        pool = initial_pool(make_task(*settings, "replay.from=snake 1"))["pool"]
    deaths = [each[-1]["turn"] for each in games if "fate" in each[-1]["snakes"][1]]
    assert 0 < len(deaths) < 4
    turns = pool["snapshots"]["state.turn"][: pool["added"]]
    assert sorted(turns) == sorted(death - distance for death in deaths for distance in (2, 4, 6, 8))
    assert set(pool["counters"][1, : pool["added"]]) == {1}
    with pytest.raises(
        InputError, match=r"'viper' is in none of replay.files; they have \['snake 0', 'snake 1', 'snake 2'\]"
    ):
        initial_pool(make_task(*settings, "replay.from=viper"))
