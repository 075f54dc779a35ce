"""The wall time of `gridarena evaluate` for 10,000 Battlesnake games between two policies, report and all."""

import json
import tempfile
from pathlib import Path

from benchmarks.common import seconds_of, train

GAMES = 10_000


def measure(scale):
    """Stronger policies play longer games, so it is timed for two briefly trained ones, and for the champion."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for seed in "01":
            train(Path(folder, seed), 20 * scale, f"seed={seed}")
        pairs = {
            f"two runs of {20 * scale:g} s": f"[{folder}/0,{folder}/1]",
            "champion v champion": "[champion:battlesnake,champion:battlesnake]",
        }
        for name, players in pairs.items():
            seconds_of("evaluate", f"players={players}", "games=2", f"out={folder}/compiling")
            seconds = seconds_of("evaluate", f"players={players}", f"games={GAMES}", f"out={folder}/out")
            turns = json.loads(Path(folder, "out/results.json").read_text())["players"][0]["turns_mean"]
            rows.append(
                {"players": name, "games": f"{GAMES:,}", "turns a game": f"{turns:.0f}", "seconds": f"{seconds:.1f}"}
            )
    return rows
