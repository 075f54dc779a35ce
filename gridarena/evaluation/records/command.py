"""`gridarena import`."""

import hashlib
import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from gridarena.errors import InputError
from gridarena.evaluation.players.player import Scripted
from gridarena.evaluation.players.roster import player_in
from gridarena.evaluation.records.reading import documents_in, frames_of, is_a_page
from gridarena.evaluation.records.retracing import replay_of
from gridarena.evaluation.replays import Replay
from gridarena.evaluation.report.page.build import write_page
from gridarena.evaluation.report.page.reels import reel
from gridarena.machine import one_torch_thread
from gridarena.options import Name, Options

MOST_SHOWN = 50


class ImportConfig(Options):
    files: list[Name]
    out: Name
    player: Name | None


def import_command(given: Mapping[str, Any]) -> None:
    config = ImportConfig.parse(given)
    out, paths = Path(config.out).expanduser(), [path for name in config.files for path in _files(name)]
    if not paths:
        raise InputError("name the records to import, or a folder of them: gridarena import FILE...")
    if (out / "results.json").exists():
        raise InputError(f"out: {out} holds an evaluation, whose report would be replaced; choose another")
    replays, failures = dict[str, Replay](), 0
    for path, found in _games(paths):
        if isinstance(found, InputError):
            print(f"warning: {path} is left out: {found}", file=sys.stderr)
            failures += 1
            continue
        digest = hashlib.sha256(json.dumps([found.players, found.positions]).encode()).hexdigest()[:6]
        replays[name := f"{path.name.partition('.')[0]}-{digest}"] = found
        found.save(out / "replays" / f"{name}.json")
    if not replays:
        raise InputError("no game could be imported")
    with one_torch_thread():
        _write_report(out / "report.html", dict(list(replays.items())[-MOST_SHOWN:]), len(replays), config.player)
    names = ", ".join(map(repr, dict.fromkeys(name for replay in replays.values() for name in replay.players)))
    print(f"Wrote {out / 'report.html'}, and {len(replays)} replay(s) in {out / 'replays'}. The snakes are {names}.")
    if failures:
        sys.exit(1)


def _files(name: str) -> list[Path]:
    path = Path(name).expanduser()
    return sorted(each for each in path.glob("*.json*") if each.is_file()) if path.is_dir() else [path]


def _games(paths: list[Path]) -> Iterator[tuple[Path, Replay | InputError]]:
    """The ladder's pages of frames belong to the file before them."""
    pending: list[tuple[Path, list[Any]]] = []
    for path in paths:
        try:
            documents = documents_in(path)
        except InputError as error:
            yield path, error
            continue
        if pending and is_a_page(documents):
            pending[0][1].extend(documents)
            continue
        yield from map(_retraced, pending)
        pending = [(path, documents)]
    yield from map(_retraced, pending)


def _retraced(found: tuple[Path, list[Any]]) -> tuple[Path, Replay | InputError]:
    try:
        return found[0], replay_of(frames_of(found[1]))
    except InputError as error:
        return found[0], error


def _write_report(path: Path, replays: dict[str, Replay], count: int, judge: str | None) -> None:
    names, reels = list(dict.fromkeys(name for replay in replays.values() for name in replay.players)), []
    for label, replay in replays.items():
        seated = [player_in(replay.game, judge) if judge else Scripted("")] * len(replay.players)
        reels.append(reel(replay, label, seated, [names.index(name) for name in replay.players], names))
    summary = f"Imported games: {count}."
    if count > len(replays):
        summary += f" The last {len(replays)} are shown."
    if judge:
        summary += f" Probabilities and values are those of {judge}, whoever played."
    write_page(path, game=next(iter(replays.values())).game.name, summary=summary, players=names, reels=reels)
