"""The words of the text face: reading a move out of a message, and what the game says."""

import re
from collections.abc import Mapping
from typing import Any

from gridarena.envs.snakes.board import DIRECTION_NAMES

HEAD_MARKS = "0123456789abcde"
VALID_MOVES = "[up], [down], [left] or [right] (or [w], [s], [a], [d])"
_MOVES = {word: move for words in (DIRECTION_NAMES, "wsad") for move, word in enumerate(words)}
_DRESSING = r"""[\s*_`~"'\\]{0,20}"""  # spaces, Markdown emphasis, quotes, and the backslash of an escaped bracket
_MOVE = re.compile(rf"\[{_DRESSING}({'|'.join(_MOVES)}){_DRESSING}\]", re.IGNORECASE | re.ASCII)
_SPEAKER = re.compile(r"\[(\W{0,8}(?:game|player)\b[^\[\]]{0,20})\]", re.IGNORECASE)
_DEATHS = {
    "wall": "hit the wall",
    "self": "ran into itself",
    "body": "ran into another snake",
    "head": "met another snake head-on",
    "forfeit": "gave no valid move",
}


def read_move(message: str) -> int | None:
    """The last move in a message."""
    found = _MOVE.findall(_one_line(message))
    return _MOVES[found[-1].lower()] if found else None


def quote(player: int, message: str) -> str:
    """A player's words on one line, with nothing in them that looks like a speaker's tag."""
    return f"[Player {player}] " + _SPEAKER.sub(r"(\1)", _one_line(message))


def _one_line(message: str) -> str:
    return "".join(character for character in " ".join(message.split()) if character.isprintable())


def introduction(player: int, options: Mapping[str, Any]) -> str:
    return (
        f"[GAME] This is Snake for {options['num_players']} players on a {options['width']}x{options['height']} "
        f"board. You control snake {player}, whose head is shown as '{HEAD_MARKS[player]}'. "
        "'#' is a body and 'A' an apple.\n"
        "All snakes move at once. An apple scores 1 and makes a snake longer. A snake dies if it leaves the "
        "board, runs into a body or meets another head.\n"
        f"The game ends when at most one snake is left, or after {options['max_turns']} turns. Survivors rank "
        "by score, and ahead of the dead, who rank by how long they lasted.\n"
        f"Valid moves: {VALID_MOVES}. Up is toward the top line. If you name several, the last counts."
    )


def board(position: Mapping[str, Any], width: int, height: int) -> str:
    rows = [["."] * width for _ in range(height)]
    for x, y in position["food"]:
        rows[y][x] = "A"
    for seat, snake in enumerate(position["snakes"]):
        for index, (x, y) in enumerate(snake["body"]):
            rows[y][x] = "#" if index else HEAD_MARKS[seat]
    edge = "+" + "-" * (2 * width + 1) + "+"
    scores = {seat: snake.get("score", 0) for seat, snake in enumerate(position["snakes"])}
    return "\n".join([edge, *(f"| {' '.join(row)} |" for row in rows), edge, f"Scores: {scores}"])


def request(turn: int) -> str:
    return f"[GAME] This is turn {turn}. Give your move in square brackets."


def retry(tries_left: int) -> str:
    return f"[GAME] Your message holds no valid move. Answer with {VALID_MOVES}. Tries left: {tries_left}."


def death(player: int, fate: str) -> str:
    return f"[GAME] Snake {player} died: it {_DEATHS[fate]}."
