"""`gridarena serve` as a real process, and the player `http://`."""

import asyncio
import concurrent.futures
import copy
import json
import re
import shlex
import signal
import threading
import time

import httpx
import pytest

import gridarena
from gridarena import InputError
from gridarena.envs.official.api import Request
from gridarena.envs.sim.actor import SeatBySeat
from gridarena.envs.snakes.board import DIRECTION_NAMES
from gridarena.evaluation.players.player import Scripted
from gridarena.evaluation.players.roster import seat_players
from gridarena.serving.command import serve as serve_here
from gridarena.serving.session import Session
from gridarena.serving.snake import MOST_GAMES
from tests.official.data import RECORDINGS, imported, needs_recordings, survivors
from tests.official.serving import call, snake_of, started
from tests.servers import free_port, json_server
from tests.support import ROOT, TINY, Commands, config, last_wins, metrics_of, results_of, untrained_policy

NAME = "official_battlesnake"
# The first snake's only safe move is to the right.
CORNERED = [[[0, 0], [0, 1], [0, 2]], [[4, 4], [4, 3], [4, 2]]]


def request_for(game_id="a", turn=0, snakes=CORNERED, **options):
    env = gridarena.parallel_env(NAME, num_snakes=len(snakes), **options)
    env.reset(options={"position": {"snakes": [{"body": each} for each in snakes], "turn": turn}})
    body = env.request("snake_0")
    return body | {"game": body["game"] | {"id": game_id}}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Commands(tmp_path_factory.mktemp("server")) as commands:
        (commands.folder / "ray.py").write_text("raise ImportError('serving should import no Ray')")
        with httpx.Client(
            base_url=started(commands, "player=search:champion@200")[1], trust_env=False, timeout=60
        ) as client:
            yield client


def test_one_server_greets_and_plays_at_once_and_outlasts_bad_requests(server):
    assert server.get("/").json()["apiversion"] == "1"
    good = request_for()

    def changed(*path, to):
        body = place = copy.deepcopy(good)
        for key in path[:-1]:
            place = place[key]
        place[path[-1]] = to
        return json.dumps(body)

    bad = ["", "[]", "{", "null", "[" * 100_000, b"\xff\xfe\x00", " " * 300_000 + "{}", json.dumps({"game": {}})]
    bad += [changed("board", "width", to=0), changed("turn", to=-1), changed("you", "id", to="\ud800")]
    bad += [changed("board", "food", to=[{"x": 1.5, "y": 0}]), changed("you", "body", to=[])]
    assert {server.post("/move", content=each).status_code for each in bad} == {400, 413, 422}
    for odd in (changed("board", "width", to=10**6), changed("board", "snakes", to=[])):
        assert server.post("/start", content=odd).status_code == 200
        assert server.post("/move", content=odd).json() == {"move": "right"}
    assert (server.get("/move").status_code, server.post("/other").status_code) == (405, 404)

    sizes = [(7, 7), (11, 11), (19, 21), (25, 25)] * 3
    bodies = [request_for(f"../{n}", width=w, height=h, ruleset="royale") for n, (w, h) in enumerate(sizes)]
    dead = {"id": "dead", "health": 80, "body": [{"x": 4, "y": 3}, {"x": 3, "y": 3}, {"x": 2, "y": 3}]}
    bodies[0]["board"]["snakes"].append(dead)  # as the newer official server leaves them
    bodies[1]["game"] |= {"map": "", "ruleset": {"name": "unheard of"}}
    with concurrent.futures.ThreadPoolExecutor(len(bodies)) as pool:
        assert [each.json() for each in pool.map(lambda body: server.post("/move", json=body), bodies)] == [
            {"move": "right"}
        ] * 12

    if RECORDINGS.is_dir():
        for line in map(json.loads, (RECORDINGS / "requests.jsonl").read_text().splitlines()):
            answer = server.request(line["method"], line["path"], content=line["body"])
            assert (answer.status_code, answer.headers["content-type"]) == (200, "application/json")
            assert line["path"] != "/move" or answer.json()["move"] in DIRECTION_NAMES


@needs_recordings
def test_what_the_cli_sent_is_recorded_as_the_game_that_it_was(tmp_path):
    lines = [json.loads(line) for line in (RECORDINGS / "requests.jsonl").read_text().splitlines()]
    snake = snake_of(out=tmp_path / "games")
    for line in lines:
        if line["method"] == "POST":
            asyncio.run(getattr(snake, line["path"][1:])(call(json.loads(line["body"]))))
    snake.close()
    first, second = imported(tmp_path, tmp_path / "games")
    assert (
        survivors(first)
        == survivors(second)
        == [each["name"] for each in json.loads(lines[-1]["body"])["board"]["snakes"]]
    )
    assert first.moves[:-1].tolist() == second.moves[:-1].tolist()


class Stuck(Scripted):
    release = threading.Event()

    def join(self, source, simulator):
        return SeatBySeat(lambda *_: self.release.wait() * 0)


def test_a_player_that_never_answers_is_not_waited_for():
    async def answers():
        moves = [await snake.move(call(request_for(turn=turn, timeout=30))) for turn in range(3)]
        Stuck.release.set()
        return moves

    snake = snake_of(Stuck("stuck"))
    assert asyncio.run(answers()) == [{"move": "right"}] * 3


def test_a_board_that_the_policy_cannot_read_gets_a_safe_move_and_one_warning(tmp_path, capsys):
    async def answers(**size):
        return [
            await snake.move(call(request_for(key, turn, timeout=60_000, **size))) for key in "ab" for turn in range(3)
        ]

    _, (player,) = seat_players([untrained_policy(tmp_path, f"env={NAME}", "env.view=board")], {})
    snake = snake_of(player)
    assert asyncio.run(answers()) == [{"move": "right"}] * 6
    assert not capsys.readouterr().err
    assert asyncio.run(answers(width=7, height=7)) == [{"move": "right"}] * 6
    assert capsys.readouterr().err.count("warning: flood_fill takes over") == 1


def test_games_that_never_end_are_forgotten():
    async def idle():
        for number in range(MOST_GAMES + 5):
            await snake.start(call(request_for(str(number))))
        assert {key for key, _ in snake.games} == set(map(str, range(5, MOST_GAMES + 5)))
        forgetting = asyncio.create_task(snake.forget_idle_games())
        async with asyncio.timeout(60):
            while snake.games:
                await asyncio.sleep(0.01)
        assert not forgetting.done()

    snake = snake_of(forget_seconds=0.05)
    asyncio.run(idle())


def test_the_time_to_think_is_the_timeout_less_the_measured_latency():
    def asked(turn, latency):
        body = request_for(turn=turn)
        body["board"]["snakes"][0]["latency"] = latency
        seconds = session.seconds_for(request := Request.parse(body))
        session.note_answer(request, 0.3)
        return round(seconds, 3)

    session = Session(Request.parse(request_for()))
    assert [asked(*each) for each in enumerate(["", "330", "450", "310", "500"])] == [0.4, 0.47, 0.35, 0.35, 0.1]


def test_a_server_is_told_of_each_game_and_a_late_or_bad_answer_goes_straight(tmp_path):
    def answer(asked):
        if asked.command == "GET":
            return 200, {"apiversion": "1"}
        heard.append(
            (asked.path, (body := json.loads(asked.content))["game"]["id"], body["turn"], body["board"]["snakes"])
        )
        if asked.path == "/snake/move" and body["turn"] == 2:
            time.sleep(1.2)
        bad = [
            (200, {"move": "left"}),
            (200, {"move": "UP"}),
            (200, {"move": "up"}),
            (500, {"move": "up"}),
            (200, b"up"),
        ]
        return bad[body["turn"]] if body["turn"] < len(bad) else (200, {"move": ["up"]})

    heard, game = [], (f"env={NAME}", "env.ruleset=wrapped", "env.num_snakes=1", "env.max_steps=7", "env.timeout=1000")
    with json_server(answer) as url:
        results_of(tmp_path, *game, f"players=[{url}/snake]", "games=2", "replays=2")
    for replay in map(gridarena.load_replay, tmp_path.glob("out/replays/*")):
        assert replay.moves.tolist() == [[DIRECTION_NAMES.index("left")]] * 7
    ids = {each[1] for each in heard}
    assert len(ids) == 2
    for key in ids:
        told = [(path[6:], turn) for path, game_id, turn, _ in heard if game_id == key]
        assert told == [("/start", 0), *(("/move", turn) for turn in range(7)), ("/end", 7)]
    with pytest.raises(InputError, match="does not answer GET /"):
        results_of(tmp_path, *game, f"players=[http://127.0.0.1:{free_port()}]")


def test_the_manuals_way_from_training_to_a_served_snake_to_its_losses(commands):
    """The page's own commands, with less of everything."""
    page = (ROOT / "docs/ladder.md").read_text().replace("\\\n", "")
    lines = [shlex.split(line, comments=True)[1:] for line in re.findall(r"^gridarena .*", page, re.MULTILINE)]
    serve, evaluate, import_, retrain, compare, serve_again = lines
    small = (*TINY, "model.hidden=[64,32]", "stop.steps=1000", "evaluation.every_steps=null")
    process, url = started(commands, *serve[1:], "player=engine@30")
    evaluate = [each.replace("http://127.0.0.1:8000", url).replace("minimax", "minimax@200") for each in evaluate]
    commands.run(*evaluate, "games=3", "gif=false", "env.timeout=20000")
    with pytest.raises(InputError, match="cannot listen"):
        serve_here(config("serve", "player=greedy", f"port={url.rpartition(':')[2]}"))
    process.send_signal(signal.SIGINT)
    commands.finish(process, status=130)
    commands.run(*import_)

    def moves(pattern):
        return sorted(gridarena.load_replay(path).moves[:-1].tolist() for path in commands.folder.glob(pattern))

    assert moves("reports/imported/replays/*") == moves("reports/trial/replays/*")
    commands.run(*(each.replace("http://127.0.0.1:8000", url) for each in retrain), *last_wins(small))
    first = metrics_of(commands.folder / "runs/snake")[0]
    assert first["replay/step_share"] > 0
    commands.run(*(each.replace("@2000", "@30") for each in compare), "games=2", "gif=false", "html=false")
    process, url = started(commands, *serve_again[1:])
    assert httpx.get(url, trust_env=False).json()["apiversion"] == "1"
