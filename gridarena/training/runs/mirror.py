"""A copy of a folder on shared or S3-compatible storage, through pyarrow's file systems."""

import contextlib
import json
import os
import string
import threading
import urllib.parse
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from gridarena.errors import InputError, require_format
from gridarena.files import PARTIAL_SUFFIX, Files

MIRROR_FORMAT = 1
MANIFEST, CLAIM = "manifest.json", ".claimed"
CLOSING_SECONDS = 120
_ENDPOINTS = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3")
S3_VARIABLES = (
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_DEFAULT_REGION"),
    *_ENDPOINTS,
)


class Stamp(NamedTuple):
    """Which run a folder holds, and how far it has come."""

    identity: str
    progress: int


class Mirror:
    """Uploads happen in the background, so slow or absent storage never holds training up.

    The manifest is written last and outdated files are deleted after it, so what it lists is always there.
    """

    def __init__(self, uri: str, landmarks: Sequence[str], warn: Callable[[str], None]) -> None:
        """`landmarks` are files that the folder always has. By them a mirror of something else is told apart."""
        self._uri, self._landmarks, self._warn = uri, landmarks, warn
        self._held: dict[str, int | None] = {}  # the mirror's files, with a hash of those that we sent
        self._next: tuple[Stamp, Files] | None = None
        self._lock = threading.Lock()
        self._uploader: threading.Thread | None = None
        with self._refusing():
            self._system, self._root = _file_system(uri)

    def fetch(self, ours: Stamp | None) -> Files:
        """The mirror's files if it is ahead of `ours`; otherwise none."""
        with self._refusing():
            if not self._has(MANIFEST):
                self._claim()
                return {}
            theirs, names = _read_manifest(self._read(MANIFEST))
            if self._landmarks[0] not in names or (ours is not None and ours.identity != theirs.identity):
                raise InputError("it holds another run than run_dir does; choose another mirror, or another run_dir")
            self._held = dict.fromkeys(names)
            is_ahead = ours is None or theirs.progress > ours.progress
            return {name: self._read(name) for name in names} if is_ahead else {}

    def send(self, stamp: Stamp, files: Files) -> None:
        """If an upload is under way, only the newest of those that wait will follow it."""
        with self._lock:
            self._next = stamp, files
            if self._uploader is None:
                self._uploader = threading.Thread(target=self._upload_all, daemon=True)
                self._uploader.start()

    def close(self) -> None:
        if (uploader := self._uploader) is not None:
            uploader.join(CLOSING_SECONDS)
            if uploader.is_alive():
                self._warn(f"the mirror {self._uri} is behind: its upload has not ended in {CLOSING_SECONDS} seconds")

    def _claim(self) -> None:
        """The claim shows that we can write, and that what a broken first upload leaves is ours."""
        if not self._has(CLAIM) and (taken := next(filter(self._has, self._landmarks), None)):
            raise InputError(f"it is not a mirror, and its {taken} would be overwritten; choose another")
        self._write(CLAIM, b"")
        self._held[CLAIM] = None

    def _has(self, name: str) -> bool:
        return bool(self._system.get_file_info(f"{self._root}/{name}").is_file)

    def _upload_all(self) -> None:
        while True:
            with self._lock:
                job, self._next = self._next, None
                if job is None:
                    self._uploader = None
                    return
            try:
                self._upload(*job)
            except Exception as error:  # this thread must outlive it, for the next save
                self._warn(f"the mirror {self._uri} is behind ({error}); the local folder is whole")

    def _upload(self, stamp: Stamp, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            if self._held.get(name) != hash(content):
                self._write(name, content)
                self._held[name] = hash(content)
        self._write(MANIFEST, json.dumps({"format": MIRROR_FORMAT, **stamp._asdict(), "files": list(files)}).encode())
        for name in self._held.keys() - files.keys():
            with contextlib.suppress(FileNotFoundError):
                self._system.delete_file(f"{self._root}/{name}")
            del self._held[name]

    def _read(self, name: str) -> bytes:
        with self._system.open_input_stream(f"{self._root}/{name}", compression=None) as file:
            return bytes(file.read())

    def _write(self, name: str, content: bytes) -> None:
        """An object store shows a file only once it is whole. A disk has to be made to."""
        path, is_disk = f"{self._root}/{name}", self._system.type_name == "local"
        if is_disk:
            self._system.create_dir(str(PurePosixPath(path).parent))
        with self._system.open_output_stream(path + PARTIAL_SUFFIX * is_disk, compression=None) as file:
            file.write(content)
        if is_disk:
            self._system.move(path + PARTIAL_SUFFIX, path)

    @contextlib.contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            raise InputError(f"mirror: cannot use {self._uri}: {error}") from None


def _file_system(uri: str) -> tuple[Any, str]:
    if "AWS_ACCESS_KEY_ID" in os.environ:  # then there is no need to ask the cloud's metadata address for a key
        os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    from pyarrow import fs

    if "://" not in uri:
        return fs.LocalFileSystem(), Path(uri).expanduser().absolute().as_posix()
    parts = urllib.parse.urlsplit(uri)
    if parts.scheme == "s3" and "region=" not in parts.query and os.environ.keys() & _ENDPOINTS:
        region = fs.S3FileSystem().region  # as the user has set it; or pyarrow would ask Amazon where the bucket is
        uri = parts._replace(query=f"{parts.query}&region={region}".lstrip("&")).geturl()
    system, root = fs.FileSystem.from_uri(urllib.parse.quote(uri, safe=string.punctuation))
    return system, root.rstrip("/")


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
