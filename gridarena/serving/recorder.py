"""Keeping the server's games, for `gridarena import`. Lines are added as they come, so a crash loses none.

At a limit it stops writing. It never deletes anything.
"""

import concurrent.futures
import hashlib
import json
import time
from pathlib import Path
from typing import Any

from gridarena.envs.official.api import Request
from gridarena.evaluation.records.reading import MOST_RECORD_BYTES, RECORD_FORMAT
from gridarena.files import require_writable
from gridarena.serving.warner import Warner

MEGABYTE = 2**20
MOST_GAME_BYTES = MOST_RECORD_BYTES // 2
MOST_QUEUED_BYTES = 16 * MEGABYTE
BLOCK_BYTES = 4096  # what a file takes of the disk beyond its content, at most


class Recorder:
    def __init__(self, folder: Path | None, most_megabytes: float) -> None:
        self._folder, self._most_megabytes, self._warner = folder, most_megabytes, Warner()
        self._writer = concurrent.futures.ThreadPoolExecutor(1)  # a slow disk delays no move
        self._bytes_queued = self._bytes_done = self._bytes_in_folder = 0  # only one thread adds to each
        if folder:
            require_writable(folder, "out", "out=null keeps nothing")
            records = (each for each in folder.glob("*.jsonl") if each.is_file())
            self._bytes_in_folder = sum(each.stat().st_size + BLOCK_BYTES for each in records)

    def file_for(self, key: tuple[str, str]) -> str:
        """No part of a request becomes part of a path."""
        return f"{time.strftime('%Y%m%d-%H%M%S')}-{hashlib.sha256(ascii(key).encode()).hexdigest()[:8]}.jsonl"

    def add(self, name: str, request: Request, **more: Any) -> None:
        if not self._folder:
            return
        if self._bytes_queued - self._bytes_done >= MOST_QUEUED_BYTES:
            self._warner.once(f"turns are missing from the records in {self._folder}: the disk does not keep up")
            return
        fields = {**request.model_dump(by_alias=True), "format": RECORD_FORMAT, **more}
        line = json.dumps(fields, separators=(",", ":")) + "\n"
        self._bytes_queued += len(line)
        self._writer.submit(self._write, self._folder / name, line)

    def close(self) -> None:
        self._writer.shutdown()

    def _write(self, path: Path, line: str) -> None:
        try:
            self._append(path, line)
        except OSError as error:
            self._warner.once(f"games are not being recorded in {path.parent}: {error.strerror}")
        self._bytes_done += len(line)

    def _append(self, path: Path, line: str) -> None:
        size = path.stat().st_size if path.exists() else 0
        if size >= MOST_GAME_BYTES:
            self._warner.once(f"a game's record in {path.parent} stops at {MOST_GAME_BYTES // MEGABYTE} MB")
            return
        # A line that is refused counts too, or a shorter one could follow it and leave a gap in a game.
        self._bytes_in_folder += len(line) if size else len(line) + BLOCK_BYTES
        if self._bytes_in_folder > self._most_megabytes * MEGABYTE:
            self._warner.once(
                f"no more games are recorded: {path.parent} has reached out_megabytes={self._most_megabytes:g}. "
                "Raise that or move records away, and start the server again"
            )
            return
        with path.open("a") as file:
            file.write(line)
