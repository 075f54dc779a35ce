"""`gridarena play` on a real pseudo-terminal."""

import os
import pty
import select
import signal
import termios
import time

import pyte
import pytest

from tests.support import untrained_policy


class Screen:
    def __init__(self, commands, *arguments):
        self.ours, self.theirs = pty.openpty()
        termios.tcsetwinsize(self.theirs, (40, 120))
        self.settings = termios.tcgetattr(self.theirs)
        self.process = commands.start(
            "play", "seed=0", *arguments, stdin=self.theirs, stdout=self.theirs, stderr=self.theirs
        )
        self.screen, self.output = pyte.Screen(120, 40), b""
        self.stream = pyte.ByteStream(self.screen)

    def read(self):
        if not select.select([self.ours], [], [], 0.05)[0]:
            return False
        self.output += (chunk := os.read(self.ours, 65536))
        self.stream.feed(chunk)
        return True

    def wait_for(self, text):
        deadline = time.monotonic() + 200
        while text not in (shown := "\n".join(self.screen.display)):
            assert self.read() or self.process.poll() is None, shown
            assert time.monotonic() < deadline, shown
        return shown

    def type(self, keys):
        os.write(self.ours, keys.encode())

    def assert_left_as_found(self, status):
        deadline = time.monotonic() + 60
        while self.read() or self.process.poll() is None:
            assert time.monotonic() < deadline
        assert self.process.returncode == status
        assert termios.tcgetattr(self.theirs) == self.settings
        assert not self.screen.cursor.hidden
        assert self.output.count(b"\x1b[?1049h") == self.output.count(b"\x1b[?1049l") == 1
        assert b"Traceback" not in self.output


@pytest.mark.parametrize(
    ("key", "head", "row"), [("\x1b[A", "/\\", 1), ("\x1bOB", "\\/", 15), ("W", "/\\", 1), ("s", "\\/", 15)]
)
def test_a_person_steers_solo_snake_into_the_wall(commands, key, head, row):
    screen = Screen(commands, "env=solo_snake", "fps=100")
    screen.wait_for("Move to start")
    screen.type(key)
    assert head in screen.wait_for("Game over").splitlines()[row]
    screen.type("r")
    screen.wait_for("Move to start")
    screen.type("q")
    screen.assert_left_as_found(0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT])
def test_a_signal_leaves_the_terminal_as_it_was(commands, number):
    screen = Screen(commands, "env=mini_pacman", "players=[random]", "fps=1")
    screen.wait_for("q: quit")
    screen.type(" ")
    screen.wait_for("Paused")
    screen.process.send_signal(number)
    screen.assert_left_as_found(128 + number)


def test_a_person_plays_against_a_policy_in_its_game(commands):
    untrained_policy(commands.folder / "mine")
    screen = Screen(commands, "players=[mine,human]", "fps=200")
    shown = screen.wait_for("q: quit")
    assert "mine: snake_0_0, snake_0_1   you: snake_1_0   flood_fill: snake_1_1" in shown
    screen.type("d")
    assert "snake_1_0  hit the wall" in screen.wait_for("Game over")
    screen.type("\x1b")
    screen.assert_left_as_found(0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "env=<name>"),
        (["env=pacman"], "needs a terminal"),
        (["env=pacman", "players=[human,random]"], "room for 1"),
    ],
)
def test_bad_input(commands, arguments, message):
    assert message in commands.run("play", *arguments, status=2).stderr
