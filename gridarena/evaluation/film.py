"""Replays as GIFs, and `gridarena replay`."""

import contextlib
import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PIL import Image

from gridarena.errors import InputError
from gridarena.evaluation.replays import Replay, load_replay
from gridarena.files import write_atomically
from gridarena.options import Integer, Name, Options

MOST_GIF_FRAMES = 400


class ReplayConfig(Options):
    file: Name
    out: Name
    turn: Integer | None


def gif(replay: Replay, last: int | None = None) -> bytes:
    """Up to the turn `last`; of a long game, only the turns that lead up to it."""
    if not replay.game.has_pictures:
        raise InputError(f"{replay.game.name} has no pictures: that needs the render_mode rgb_array")
    last = replay.turns if last is None else last
    with contextlib.closing(replay.game.drawn_simulator()) as simulator:
        frames = [
            simulator.picture(0).quantize(128, Image.Quantize.FASTOCTREE)
            for turn, _ in zip(range(last + 1), replay.play_back(simulator), strict=False)
            if turn > last - MOST_GIF_FRAMES
        ]
    content, durations = io.BytesIO(), [110] * (len(frames) - 1) + [2000]
    frames[0].save(content, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return content.getvalue()


def replay_command(given: Mapping[str, Any]) -> None:
    config = ReplayConfig.parse(given)
    replay, out = load_replay(config.file), Path(config.out).expanduser()
    turn = replay.turn(replay.turns if config.turn is None else config.turn)
    if out.suffix.lower() not in (".gif", ".json") or out.resolve() == Path(config.file).expanduser().resolve():
        raise InputError(f"out: got {out}, but it should end in .gif or .json, and not be the replay itself")
    if out.suffix.lower() == ".gif":
        write_atomically(out, gif(replay, turn))
    else:
        is_drawn = "position" in getattr(replay.game, "start_options", ()) and turn < replay.turns
        start = {"position": replay.position(turn)} if is_drawn else {"snapshot": replay.snapshot(turn)}
        write_atomically(out, json.dumps(start).encode() + b"\n")
    print(f"Wrote {out}")
