"""The official HTTP API."""

import asyncio
import contextlib
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HTTPRequest
from starlette.responses import JSONResponse
from starlette.routing import Route

import gridarena
from gridarena.envs.official.api import Request
from gridarena.errors import InputError
from gridarena.serving.snake import Call, Snake

MOST_BODY_BYTES = 2**18


def application(snake: Snake, looks: Mapping[str, str]) -> Starlette:
    async def greet(_: HTTPRequest) -> JSONResponse:
        return JSONResponse({"apiversion": "1", "version": gridarena.__version__, **looks})

    def posted(path: str, answer: Callable[[Call], Awaitable[dict[str, str]]]) -> Route:
        async def endpoint(asked: HTTPRequest) -> JSONResponse:
            arrived, body = time.monotonic(), await _json_of(asked)
            try:
                return JSONResponse(await answer(Call(Request.parse(body), arrived, asked.is_disconnected)))
            except InputError as error:
                raise HTTPException(422, ascii(str(error))) from None

        return Route(path, endpoint, methods=["POST"])

    @contextlib.asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        forgetting = asyncio.create_task(snake.forget_idle_games())
        yield
        forgetting.cancel()
        snake.close()

    routes = [Route("/", greet), posted("/start", snake.start), posted("/move", snake.move), posted("/end", snake.end)]
    return Starlette(routes=routes, lifespan=lifespan)


async def _json_of(asked: HTTPRequest) -> Any:
    content = bytearray()
    try:
        async for chunk in asked.stream():
            content += chunk
            if len(content) > MOST_BODY_BYTES:
                raise HTTPException(413, f"a request may have {MOST_BODY_BYTES:,} bytes")
        return json.loads(content)
    except (ValueError, RecursionError, ClientDisconnect) as error:
        raise HTTPException(400, f"the body is not JSON: {error}") from None
