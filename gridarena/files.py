"""Writing files so that a crash or a full disk leaves the old content or the new, never a mixture."""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import filelock

from gridarena.errors import InputError

PARTIAL_SUFFIX = ".partial"

Files = dict[str, bytes]
"""Contents, by their paths within a folder."""


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + PARTIAL_SUFFIX)
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None  # a failed write names no file
    finally:
        partial.unlink(missing_ok=True)


def read_files(folder: Path, patterns: Iterable[str]) -> Files:
    """In the order of the patterns."""
    paths = (path for pattern in patterns for path in sorted(folder.glob(pattern)) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def write_files(folder: Path, files: Files) -> None:
    for name, content in files.items():
        write_atomically(folder / name, content)


def require_writable(folder: Path, what: str, remedy: str) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{what}: cannot write in {folder}: {error.strerror}; {remedy}") from None


def below(uri: str | None, name: str) -> str | None:
    """The place of a folder within a mirror."""
    if uri is None:
        return None
    place, mark, query = uri.partition("?") if "://" in uri else (uri, "", "")
    return f"{place.rstrip('/')}/{name}{mark}{query}"


@contextlib.contextmanager
def locked(folder: Path, key: str, doing: str) -> Iterator[None]:
    """Make the folder that the config's `key` names, and keep it to this process. One that stays empty goes again."""
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(folder / ".lock").acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(f"{key}: another process is {doing} in {folder}; stop it, or choose another") from None
    except OSError as error:
        raise InputError(f"{key}: cannot write in {folder}: {error.strerror}") from None
    with lock:
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                if made and list(folder.iterdir()) == [folder / ".lock"]:
                    (folder / ".lock").unlink()
                    for each in made:
                        each.rmdir()
