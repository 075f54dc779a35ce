"""Putting off Ctrl-C and SIGTERM until there is a good moment to stop."""

import contextlib
import signal
import threading
from collections.abc import Iterator


class StoppedBySignalError(Exception):
    """The work is saved, and the signal may now take its course."""

    def __init__(self, number: int) -> None:
        super().__init__(f"stopped by {signal.Signals(number).name}")
        self.number = number


@contextlib.contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Collect Ctrl-C and SIGTERM, for the caller to act on. A third one stops at once."""
    received: list[int] = []

    def note(number: int, frame: object) -> None:
        received.append(number)
        if len(received) > 2:  # one key press can arrive twice, when a wrapper such as make passes it on
            raise KeyboardInterrupt

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, note) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
