"""A full-screen terminal with single key presses, which is left as it was found."""

import contextlib
import os
import re
import select
import signal
import sys
import termios
import tty
from collections.abc import Iterator

from gridarena.errors import InputError
from gridarena.signals import handled, stop

_ENTER = "\x1b[?1049h\x1b[?25l\x1b[?7l"  # the other screen, no cursor, no wrapping
_LEAVE = "\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l"
_KEY = re.compile(r"\x1b[\[O][0-9;]*[A-Za-z~]|.", re.DOTALL)
_ARROWS = {"A": "up", "B": "down", "C": "right", "D": "left"}
_LETTERS = {"w": "up", "s": "down", "d": "right", "a": "left", "\x1b": "q", "\x04": "q"}


class Terminal:
    def __init__(self) -> None:
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            raise InputError("play needs a terminal; without one, 'gridarena evaluate' writes a GIF of a game")

    @contextlib.contextmanager
    def taken(self) -> Iterator[None]:
        settings = termios.tcgetattr(sys.stdin)
        ignoring_ctrl_z = handled(signal.SIGTSTP, lambda *_: None)  # it would hand the shell a terminal that is ours
        with ignoring_ctrl_z, handled(signal.SIGINT, stop), handled(signal.SIGQUIT, stop):
            try:
                tty.setcbreak(sys.stdin)
                print(_ENTER, end="", flush=True)
                yield
            finally:
                print(_LEAVE, end="", flush=True)
                termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, settings)

    def show(self, text: str) -> None:
        lines, height = text.split("\n"), os.get_terminal_size().lines
        if 0 < height < len(lines):
            lines[height - 1 :] = [f"Enlarge the terminal to {len(lines)} lines to see it all."]
        print("\x1b[H" + "\x1b[K\n".join(lines) + "\x1b[J", end="", flush=True)

    def keys(self, timeout: float | None) -> list[str]:
        """The next keys pressed. Arrows and WASD come as "up", "down", "left" and "right"; Esc as "q"."""
        if not select.select([sys.stdin], [], [], timeout)[0]:
            return []
        typed = os.read(sys.stdin.fileno(), 1024).decode(errors="ignore") or "q"
        return [
            _ARROWS.get(key[-1], "") if len(key) > 1 else _LETTERS.get(key.lower(), key.lower())
            for key in _KEY.findall(typed)
        ]
