"""A copy of a run's or a sweep's folder, from which another machine can go on."""

import contextlib
import json
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple, Self

from gridarena.errors import InputError, require_format
from gridarena.files import Files
from gridarena.training.runs.storage import Storage

MIRROR_FORMAT = 1
MANIFEST, CLAIM = "manifest.json", ".claimed"
CLOSING_SECONDS, RETRY_AFTER_SECONDS = 120, (1, 4)


class Stamp(NamedTuple):
    """Which run a folder holds, and how far it has come."""

    identity: str
    progress: int


class Mirror:
    """Uploads happen in the background, so slow or absent storage never holds training up. The last has to arrive.

    The manifest is written last and outdated files are deleted after it, so what it lists is always there.
    """

    def __init__(self, uri: str, landmarks: Sequence[str], warn: Callable[[str], None]) -> None:
        """`landmarks` are files that the folder always has. By them a mirror of something else is told apart."""
        self._uri, self._landmarks, self._warn = uri, landmarks, warn
        self._newest: Files = {}
        self._error: Exception | None = None
        self._lock = threading.Lock()
        self._uploader: threading.Thread | None = None
        with self._refusing():
            self._storage = Storage(uri)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        deadline, pauses = time.monotonic() + CLOSING_SECONDS, list(RETRY_AFTER_SECONDS)
        while (has_ended := self._wait(deadline)) and self._error and pauses:
            time.sleep(pauses.pop(0))
            self._upload_in_background(self._newest)
        if self._error or not has_ended:
            reason = self._error or f"it has not ended in {CLOSING_SECONDS} seconds"
            problem = f"mirror: the last upload to {self._uri} has failed ({reason}). The local folder is whole"
            if not failure:
                raise InputError(f"{problem}, and the same command sends it again")
            self._warn(problem)

    def fetch(self, ours: Stamp | None) -> Files:
        """The mirror's files if it is ahead of `ours`; otherwise none."""
        storage = self._storage
        with self._refusing():
            if not storage.has(MANIFEST):
                if not storage.has(CLAIM) and (taken := next(filter(storage.has, self._landmarks), None)):
                    raise InputError(f"it is not a mirror, and its {taken} would be overwritten; choose another")
                storage.sync({CLAIM: b""})  # so we can write, and what a broken first upload leaves is ours
                return {}
            theirs, names = _read_manifest(storage.read(MANIFEST))
            if self._landmarks[0] not in names or (ours is not None and ours.identity != theirs.identity):
                raise InputError("it holds another run than run_dir does; choose another mirror, or another run_dir")
            storage.held = dict.fromkeys(names)
            is_ahead = ours is None or theirs.progress > ours.progress
            return {name: storage.read(name) for name in names} if is_ahead else {}

    def send(self, stamp: Stamp, files: Files) -> None:
        """If an upload is under way, only the newest of those that wait will follow it."""
        manifest = {"format": MIRROR_FORMAT, **stamp._asdict(), "files": list(files)}
        self._upload_in_background(files | {MANIFEST: json.dumps(manifest).encode()})

    def _upload_in_background(self, files: Files) -> None:
        with self._lock:
            self._newest = files
            if self._uploader is None:
                self._uploader = threading.Thread(target=self._upload_all, daemon=True)
                self._uploader.start()

    def _upload_all(self) -> None:
        files = None
        while True:
            with self._lock:
                if files is self._newest:
                    self._uploader = None
                    return
                files = self._newest
            try:
                self._storage.sync(files)
                self._error = None
            except Exception as error:  # this thread must outlive it, for the next save
                if not self._error:
                    self._warn(f"the mirror {self._uri} is behind ({error}); the local folder is whole")
                self._error = error

    def _wait(self, deadline: float) -> bool:
        """Whether the uploads have ended by then."""
        if uploader := self._uploader:
            uploader.join(max(0.0, deadline - time.monotonic()))
        return self._uploader is None

    @contextlib.contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            raise InputError(f"mirror: cannot use {self._uri}: {error}") from None


def _read_manifest(content: bytes) -> tuple[Stamp, list[str]]:
    try:
        manifest = json.loads(content)
        require_format(manifest["format"], MIRROR_FORMAT)
        paths = [PurePosixPath(name) for name in manifest["files"]]
        if any(path.is_absolute() or ".." in path.parts for path in paths):
            raise InputError(f"its {MANIFEST} names a file outside the folder")
        return Stamp(str(manifest["identity"]), int(manifest["progress"])), manifest["files"]
    except (json.JSONDecodeError, KeyError, TypeError):
        raise InputError(f"its {MANIFEST} is damaged, or is not ours") from None
