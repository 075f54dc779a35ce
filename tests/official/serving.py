"""What the server's tests share."""

import re
import time

from gridarena.envs.official.api import Request
from gridarena.evaluation.players.player import Scripted
from gridarena.serving.recorder import Recorder
from gridarena.serving.snake import Call, Snake


def cells(points):
    return [{"x": x, "y": y} for x, y in points]


def snake_at(*body, health=90, squad=""):
    return {"health": health, "body": cells(body), "squad": squad}


def body_with(*snakes, size=(11, 11), food=(), hazards=(), turn=5, ruleset="standard", **game):
    """A request to the first snake. Unlike an env, it takes any board."""
    snakes = [each | {"id": f"snake_{seat}"} for seat, each in enumerate(snakes)]
    board = {"width": size[0], "height": size[1], "snakes": snakes, "food": cells(food), "hazards": cells(hazards)}
    return {"game": {"id": "a", "ruleset": {"name": ruleset}, **game}, "turn": turn, "board": board, "you": snakes[0]}


def call(body):
    async def is_abandoned():
        return False

    return Call(Request.parse(body), time.monotonic(), is_abandoned)


def snake_of(player=None, out=None, forget_seconds=60, think_seconds=60):
    return Snake(player or Scripted("greedy"), Recorder(out, 100), 0.1, forget_seconds, think_seconds)


def started(commands, *arguments):
    process = commands.start("serve", *arguments, "port=0")
    found = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())
    assert found, process.communicate()
    return process, found[0]
