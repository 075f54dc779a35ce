"""Recordings of the official engine and ladder. They may not be shipped, so tests that need them skip without."""

import os
from pathlib import Path

import pytest

import gridarena
from gridarena.evaluation.records.command import import_command
from tests.support import config

RECORDINGS = Path(os.environ.get("GRIDARENA_OFFICIAL_DATA", "not given"))
needs_recordings = pytest.mark.skipif(
    not RECORDINGS.is_dir(), reason="GRIDARENA_OFFICIAL_DATA does not name the official engine's recordings"
)


def imported(folder, *files):
    import_command(config("import", f"out={folder}/out") | {"files": list(map(str, files))})
    return [gridarena.load_replay(path) for path in sorted(folder.glob("out/replays/*.json"))]


def survivors(replay):
    return [
        name
        for name, snake in zip(replay.players, replay.position(replay.turns)["snakes"], strict=True)
        if "fate" not in snake
    ]
