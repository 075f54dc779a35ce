"""Connections that are bounded in time and in number. Uvicorn times one only between an answer and the next byte."""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.h11_impl import H11Protocol

MOST_CONNECTIONS = 256
IDLE_SECONDS = 60  # between an answer and the next request
SHUTDOWN_SECONDS = 1


class Connection(H11Protocol):
    def __init__(self, request_seconds: float, **given: Any) -> None:
        """A request has `request_seconds` to arrive in full and to be answered."""
        super().__init__(**given)
        self._request_seconds, self._is_idle = request_seconds, False
        self._since = self.loop.time()
        self._timer = self.loop.call_later(request_seconds, self._drop)

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        """The one that has been silent longest makes room, so that stalled ones cannot keep an engine out."""
        super().connection_made(transport)
        if len(self.connections) > MOST_CONNECTIONS:
            min(cast(set[Connection], self.connections), key=lambda each: (each._awaits_answer(), each._since))._drop()

    def data_received(self, data: bytes) -> None:
        if self._is_idle:
            self._is_idle = False
            self._drop_in(self._request_seconds)
        super().data_received(data)

    def on_response_complete(self) -> None:
        if not self.transport.is_closing():
            self._is_idle = True
            self._drop_in(IDLE_SECONDS)
        super().on_response_complete()

    def shutdown(self) -> None:
        self._is_idle = False
        self._drop_in(SHUTDOWN_SECONDS)
        super().shutdown()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _awaits_answer(self) -> bool:
        return self.cycle is not None and not self.cycle.more_body and not self.cycle.response_started

    def _drop_in(self, seconds: float) -> None:
        self._timer.cancel()
        self._since = self.loop.time()
        self._timer = self.loop.call_later(seconds, self._drop)

    def _drop(self) -> None:
        self.connections.discard(self)  # at once, for many may arrive before it is reported lost
        self.transport.abort()
