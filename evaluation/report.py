"""Results as a terminal table, as `results.json`, and as a GIF of a game."""

import io
import json
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from gridarena.envs.array_batch import ArrayBatch
from gridarena.envs.game import Game
from gridarena.envs.single import ONLY
from gridarena.evaluation.matches import Schedule, choose_moves
from gridarena.evaluation.players import Player
from gridarena.files import write_atomically

RESULTS_FORMAT = 1
MOST_GIF_FRAMES = 400


def write_results(path: Path, **content: Any) -> None:
    write_atomically(path, json.dumps({"format": RESULTS_FORMAT, **content}, indent=2).encode() + b"\n")


def gif(game: Game[Any, Any], players: Sequence[Player], plan: Schedule) -> bytes:
    """The first game of the plan; of a long game, its last turns."""
    batch = ArrayBatch(game, 1)
    movers = [player.join(game, batch) for player in players]
    batch.reset(ONLY, plan.seeds[:1])
    turns = deque([batch.snapshot(ONLY)], MOST_GIF_FRAMES)
    while not batch.over[0]:
        batch.step(choose_moves(batch, plan.lineups[:1], movers))
        turns.append(batch.snapshot(ONLY))
    frames = []
    for turn in turns:
        batch.restore(ONLY, turn)
        frames.append(game.picture(batch.state, 0).quantize(128, Image.Quantize.FASTOCTREE))
    content, durations = io.BytesIO(), [110] * (len(frames) - 1) + [2000]
    frames[0].save(content, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return content.getvalue()
