"""Keeping the server's games, for `gridarena import`. Lines are added as they come, so a crash loses none."""

import concurrent.futures
import hashlib
import json
import time
import warnings
from pathlib import Path
from typing import Any

from gridarena.errors import InputWarning
from gridarena.evaluation.records.reading import RECORD_FORMAT
from gridarena.files import require_writable


class Recorder:
    def __init__(self, folder: Path | None) -> None:
        self._folder, self._writer = folder, concurrent.futures.ThreadPoolExecutor(1)  # a slow disk delays no move
        if folder:
            require_writable(folder, "out", "out=null keeps nothing")

    def file_for(self, key: tuple[str, str]) -> str:
        """No part of a request becomes part of a path."""
        return f"{time.strftime('%Y%m%d-%H%M%S')}-{hashlib.sha256(ascii(key).encode()).hexdigest()[:8]}.jsonl"

    def add(self, name: str, body: dict[str, Any], **more: Any) -> None:
        if self._folder:
            self._writer.submit(_append, self._folder / name, {**body, "format": RECORD_FORMAT, **more})

    def close(self) -> None:
        self._writer.shutdown()


def _append(path: Path, line: dict[str, Any]) -> None:
    try:
        with path.open("a") as file:
            file.write(json.dumps(line, separators=(",", ":")) + "\n")
    except OSError as error:
        warnings.warn(f"games are not being recorded in {path.parent}: {error.strerror}", InputWarning, stacklevel=1)
