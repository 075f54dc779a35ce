"""`gridarena serve`."""

import functools
import gc
import socket
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, cast

import uvicorn
from pydantic import Field

from gridarena.envs.official.game import OfficialBattlesnake
from gridarena.errors import InputError
from gridarena.evaluation.players.roster import seat_players
from gridarena.machine import one_torch_thread
from gridarena.options import Amount, Integer, Name, Options, Share
from gridarena.serving.app import application
from gridarena.serving.connection import IDLE_SECONDS, MOST_CONNECTIONS, Connection
from gridarena.serving.recorder import Recorder
from gridarena.serving.snake import Snake


class Looks(Options):
    author: Name | None
    color: Annotated[str, Field(pattern="^#[0-9a-fA-F]{6}$")]
    head: Name
    tail: Name


class ServeConfig(Options):
    player: Name
    env: dict[str, Any]
    host: Name
    port: Annotated[Integer, Field(ge=0, le=65535)]
    out: Name | None
    out_megabytes: Amount
    margin: Share
    think_seconds: Amount
    stall_seconds: Amount
    forget_seconds: Amount
    looks: Looks


def serve(given: Mapping[str, Any]) -> None:
    config = ServeConfig.parse(given)
    game, players = seat_players([config.player], config.env)
    if len(players) > 1 or not isinstance(game, OfficialBattlesnake):
        raise InputError(f"player: {config.player} should be one player of {OfficialBattlesnake.name}")
    with _bound(config.host, config.port) as door, one_torch_thread():
        recorder = Recorder(Path(config.out).expanduser() if config.out else None, config.out_megabytes)
        snake = Snake(players[0], recorder, config.margin, config.forget_seconds, config.think_seconds)
        snake.warm_up(game)
        gc.freeze()  # or a full collection, with torch loaded, would stop every game for a tenth of a second
        door.listen()
        host, port = door.getsockname()[:2]
        kept = f", and its games go to {config.out}" if config.out else ""
        print(f"{config.player} plays at http://{f'[{host}]' if ':' in host else host}:{port}{kept}", flush=True)
        app = application(snake, config.looks.model_dump(exclude_none=True))
        connection = functools.partial(Connection, config.stall_seconds + config.think_seconds)
        settings = uvicorn.Config(
            app,
            http=cast(type[Connection], connection),
            ws="none",  # an upgraded connection would escape the limits
            backlog=MOST_CONNECTIONS,
            timeout_keep_alive=IDLE_SECONDS,
            log_level="error",  # or each malformed request would add a line
        )
        uvicorn.Server(settings).run([door])


def _bound(host: str, port: int) -> socket.socket:
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        door = socket.socket(family, kind, protocol)
        door.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        door.bind(address)
    except (OSError, UnicodeError) as error:
        raise InputError(f"host and port: cannot listen on {host}:{port}: {error}") from None
    return door
