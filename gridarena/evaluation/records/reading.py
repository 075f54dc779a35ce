"""From a file of any of the three kinds to a game's frames."""

import gzip
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from gridarena.envs.official.api import Request, SnakeInfo
from gridarena.errors import InputError, require_format

RECORD_FORMAT = 1
MOST_RECORD_BYTES = 2**27


class Frame(NamedTuple):
    """What is known of one turn."""

    request: Request
    living: list[SnakeInfo]
    dead: list[SnakeInfo]  # as they died, where that is told
    is_end: bool = False  # of an /end, which may come many turns after the snake's last move


def documents_in(path: Path) -> list[Any]:
    """A JSON document, or several in a row. A last one that is cut short is left out."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            content = file.read(MOST_RECORD_BYTES + 1)
        if len(content) > MOST_RECORD_BYTES:
            raise InputError(f"it is larger than {MOST_RECORD_BYTES // 2**20} MB")
        text, documents, end = content.decode("utf-8-sig").strip(), list[Any](), 0
        while end < len(text):
            try:
                document, end = json.JSONDecoder().raw_decode(text, text.index("{", end) if documents else 0)
            except ValueError:
                if documents and "\n" not in text[end:].strip():
                    break
                raise
            documents.append(document)
    except (OSError, ValueError, EOFError, RecursionError, zlib.error) as error:
        raise InputError(f"it cannot be read as JSON in UTF-8: {error}") from None
    return documents


def is_a_page(documents: list[Any]) -> bool:
    """Whether it has the ladder's frames without their game, which another file has then."""
    return any(_objects(documents, "Turn", "Snakes")) and not any(_objects(documents, "Width", "Height"))


def frames_of(documents: list[Any]) -> list[Frame]:
    """In order. Where turns are missing, it is those after the last gap."""
    frames, before = list[Frame](), None
    for body in _objects(documents, "board", "turn"):
        require_format(body.get("format", RECORD_FORMAT), RECORD_FORMAT)
        frames.append(_asked(request := Request.parse(body, f"turn {body['turn']}"), before, body))
        before = request
    ids = {frame.request.game.id for frame in frames} or {str(each.get("ID")) for each in _objects(documents, "Width")}
    if len(ids) > 1:
        raise InputError(f"it holds {len(ids)} games; give each a file of its own")
    frames = frames or _ladder_frames(documents)
    by_turn = {frame.request.turn: frame for frame in frames if not frame.is_end}
    if not by_turn:
        raise InputError("it holds no turn of a game: no request body, and no frame of the ladder")
    first = max(turn for turn in by_turn if turn - 1 not in by_turn)
    return [by_turn[turn] for turn in range(first, max(by_turn) + 1)] + [each for each in frames if each.is_end][:1]


def _objects(value: Any, *keys: str) -> Iterator[dict[str, Any]]:
    """Those that have these keys, in whatever wrappers they lie."""
    if isinstance(value, dict) and all(key in value for key in keys):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _objects(each, *keys)


def _asked(request: Request, before: Request | None, body: dict[str, Any]) -> Frame:
    is_end = body.get("end") is True  # which may repeat the last turn, under the next number
    is_asked = "move" in body
    living = request.without_corpses(None if is_end else before, is_asked).living(is_asked)
    ids = {each.id for each in living}
    dead = [each for each in (request.you, *request.board.snakes) if each.id not in ids]
    return Frame(request, living, dead, is_end)


def _ladder_frames(documents: list[Any]) -> list[Frame]:
    game, frames = next(_objects(documents, "Width", "Height"), None), list(_objects(documents, "Turn", "Snakes"))
    if game is None and frames:
        raise InputError("it has the ladder's frames, but not their game; name the file of /games/ID before it")
    try:
        return [_ladder_frame(game or {}, frame) for frame in frames]
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        raise InputError(f"it is not as the ladder writes a game: {error!r}") from None


def _ladder_frame(game: dict[str, Any], frame: dict[str, Any]) -> Frame:
    """Put as a request, so that one set of checks serves all."""

    def cells(given: list[dict[str, int]] | None) -> list[dict[str, int]]:
        return [{"x": cell["X"], "y": cell["Y"]} for cell in given or ()]

    rules = {key: value for key, value in (game.get("Ruleset") or {}).items() if value != ""}
    settings = {**rules, "royale": rules}
    if "damagePerTurn" in rules:
        settings["hazardDamagePerTurn"] = rules["damagePerTurn"]
    ruleset = {"name": game.get("RulesetName") or rules.get("name", "standard"), "settings": settings}
    snakes = [
        {"id": each["ID"], "name": each.get("Name", ""), "health": each["Health"], "body": cells(each["Body"])}
        for each in frame["Snakes"]
    ]
    board = {"width": game["Width"], "height": game["Height"], "snakes": snakes}
    board |= {"food": cells(frame.get("Food")), "hazards": cells(frame.get("Hazards"))}
    info = {"id": game.get("ID", ""), "ruleset": ruleset, "map": game.get("Map") or ""}
    body = {"game": info | {"timeout": game.get("SnakeTimeout") or 500}, "turn": frame["Turn"], "board": board}
    request = Request.parse(body | {"you": snakes[0]}, f"turn {frame['Turn']}")
    fates = list(zip(request.board.snakes, (each.get("Death") for each in frame["Snakes"]), strict=True))
    return Frame(request, [snake for snake, death in fates if not death], [snake for snake, death in fates if death])
