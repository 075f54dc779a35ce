"""Ctrl-C and SIGTERM: they stop a command at once, or are put off until there is a good moment."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

PUT_OFF: list[int] = []
"""The signals that are waiting for that moment."""


class StoppedBySignal(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


def stop(number: int, frame: object = None) -> NoReturn:
    raise StoppedBySignal(number)


@contextlib.contextmanager
def handled(number: int, handler: Callable[[int, Any], None]) -> Iterator[bool]:
    """Yields whether it is, which only the main thread can bring about."""
    with contextlib.ExitStack() as stack:
        if is_main := threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, number, signal.signal(number, handler) or signal.SIG_DFL)
        yield is_main


@contextlib.contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Collect Ctrl-C and SIGTERM, for the caller to act on, and then stop. A third one stops at once."""

    def note(number: int, frame: object) -> None:
        PUT_OFF.append(number)
        if len(PUT_OFF) > 2:  # one key press can arrive twice, when a wrapper such as make passes it on
            stop(number)

    try:
        with handled(signal.SIGINT, note), handled(signal.SIGTERM, note):
            yield PUT_OFF
        if PUT_OFF:
            stop(PUT_OFF[0])
    finally:
        PUT_OFF.clear()
