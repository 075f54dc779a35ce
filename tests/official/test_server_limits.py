"""What a stranger can make the server spend: time to think, connections and disk."""

import asyncio
import contextlib
import gc
import json
import signal
import socket
import threading
import weakref

import httpx
import pytest

from gridarena.envs.official.api import Request
from gridarena.envs.sim.search_actor import SearchActor
from gridarena.evaluation.players.player import Scripted
from gridarena.serving import recorder
from gridarena.serving.connection import MOST_CONNECTIONS
from gridarena.serving.recorder import BLOCK_BYTES, MEGABYTE, Recorder
from gridarena.serving.snake import MOST_SESSIONS
from tests.official.serving import body_with, call, snake_at, snake_of, started
from tests.support import config, wait_until

PATIENT = body_with(snake_at((2, 2), (2, 1), (1, 1)), snake_at((8, 8), (8, 9), (9, 9)), timeout=600_000)
HEAD = b"POST /move HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n" % len(json.dumps(PATIENT))
WHOLE, GREETING = HEAD + json.dumps(PATIENT).encode(), b"GET / HTTP/1.1\r\nHost: a\r\n\r\n"
STALLS = [b"", HEAD[:30], WHOLE[:-9]]
PATIENCE = 30  # seconds, which is less than a connection may be idle


def sent(url, content):
    client = socket.create_connection(("127.0.0.1", httpx.URL(url).port), timeout=PATIENCE)
    client.sendall(content)
    return client


def rest_of(client):
    """What comes until the server hangs up."""
    content = b""
    with client, contextlib.suppress(ConnectionResetError):
        while chunk := client.recv(4096):
            content += chunk
    return content


def greets(url):
    return httpx.get(url, trust_env=False, timeout=PATIENCE).status_code == 200


class Endless(SearchActor):
    def search(self, game, seats, moves, budget):
        while True:
            yield


class Brooding(Scripted):
    def join(self, source, simulator):
        return Endless(None)


def test_thinking_ends_whatever_timeout_is_named():
    async def answer():
        async with asyncio.timeout(PATIENCE):
            move = await snake.move(call(PATIENT))
            await snake.games["a", "snake_0"].thinking
        return move["move"]

    snake = snake_of(Brooding("brooding"), think_seconds=config("serve")["think_seconds"])
    assert asyncio.run(answer()) in ("up", "left", "right")


def test_only_the_latest_games_keep_their_searches():
    class Upward:
        def act(self, seats, moves):
            moves[seats] = 0

    class Counted(Scripted):
        def join(self, source, simulator):
            actors.add(actor := Upward())
            return actor

    async def play():
        games = [*range(MOST_SESSIONS + 9), 0]
        return [await snake.move(call(PATIENT | {"game": {"id": str(each), "timeout": 60_000}})) for each in games]

    actors, snake = weakref.WeakSet(), snake_of(Counted("counted"))
    assert asyncio.run(play()) == [{"move": "up"}] * (MOST_SESSIONS + 10)
    gc.collect()
    assert len(actors) == MOST_SESSIONS


def test_stalled_connections_are_dropped_and_idle_ones_kept(commands):
    _, url = started(commands, "player=greedy", "out=null", "stall_seconds=2", "think_seconds=0.1")
    idle, reused = sent(url, GREETING), sent(url, GREETING)
    assert reused.recv(4096).startswith(b"HTTP/1.1 200")
    clients = [sent(url, each) for each in STALLS]
    assert list(map(rest_of, clients)) == [b""] * len(STALLS)
    reused.sendall(HEAD[:30])
    assert b"HTTP/1.1" not in rest_of(reused)
    idle.sendall(GREETING.replace(b"Host", b"Connection: close\r\nHost"))
    assert rest_of(idle).count(b"HTTP/1.1 200") == 2


def test_clients_that_leave_or_crowd_the_server_hold_up_neither_it_nor_its_shutdown(commands):
    process, url = started(commands, "player=minimax", "think_seconds=600", "stall_seconds=600")
    records = commands.folder / "games"

    with sent(url, WHOLE):
        assert greets(url)  # by now it has read the request
    wait_until(lambda: any(each.stat().st_size for each in records.iterdir()), process)  # the move has been made

    thinking = sent(url, WHOLE)
    assert greets(url)
    crowd = [sent(url, STALLS[number % 3]) for number in range(MOST_CONNECTIONS + 20)]
    assert greets(url)
    assert list(map(rest_of, crowd[:20])) == [b""] * 20
    thinking.setblocking(False)
    with pytest.raises(BlockingIOError):  # it is still open, though it is the oldest
        thinking.recv(1)

    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 130
    assert commands.finish(process, status=130).stderr == ""
    for client in (thinking, *crowd):
        client.close()


def test_a_record_keeps_only_known_fields(tmp_path):
    junk = {"junk": "x" * 9999}
    body = body_with(snake_at((0, 0), (0, 1), (0, 2)) | junk | {"name": "ours", "squad": "a"}, food=[(3, 4)], **junk)
    body["board"]["food"][0] |= junk
    snake = snake_of(out=tmp_path)
    asyncio.run(snake.move(call(body | junk | {"end": True})))
    snake.close()
    (line,) = (each.read_text() for each in tmp_path.iterdir())
    assert "junk" not in line
    assert json.loads(line).keys() == {"game", "turn", "board", "you", "format", "move"}
    assert Request.parse(json.loads(line)) == Request.parse(body)


def add_turns(writer, name, count):
    for turn in range(count):
        writer.add(name, Request.parse(PATIENT | {"turn": turn}))


def turns_in(path):
    return [json.loads(line)["turn"] for line in path.read_text().splitlines()]


def test_a_full_folder_stops_the_recording_and_loses_nothing(tmp_path, capsys):
    (earlier := tmp_path / "earlier.jsonl").write_bytes(content := b" " * (MEGABYTE - 4 * BLOCK_BYTES))
    writer = Recorder(tmp_path, 1)
    add_turns(writer, "a.jsonl", 50)
    add_turns(writer, "b.jsonl", 1)
    writer.close()
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a.jsonl", "earlier.jsonl"]
    assert earlier.read_bytes() == content
    assert BLOCK_BYTES < (tmp_path / "a.jsonl").stat().st_size <= 2 * BLOCK_BYTES
    (warning,) = capsys.readouterr().err.splitlines()
    assert "out_megabytes=1" in warning


def test_an_endless_game_leaves_room_for_others(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(recorder, "MOST_GAME_BYTES", 1)
    writer = Recorder(tmp_path, 1)
    add_turns(writer, "a.jsonl", 2000)
    add_turns(writer, "b.jsonl", 2)
    writer.close()
    assert turns_in(tmp_path / "a.jsonl") == turns_in(tmp_path / "b.jsonl") == [0]
    assert capsys.readouterr().err.count("warning: a game's record") == 1


def test_lines_do_not_pile_up_before_a_stalled_disk(tmp_path, capsys, monkeypatch):
    def slow(*arguments):
        disk.wait(PATIENCE)
        append(*arguments)

    disk, append = threading.Event(), Recorder._append
    monkeypatch.setattr(recorder, "MOST_QUEUED_BYTES", 1)
    monkeypatch.setattr(Recorder, "_append", slow)
    writer = Recorder(tmp_path, 1)
    add_turns(writer, "a.jsonl", 9)
    disk.set()
    writer.close()
    assert turns_in(tmp_path / "a.jsonl") == [0]
    assert capsys.readouterr().err.count("the disk does not keep up") == 1
