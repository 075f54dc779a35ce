"""A folder on a disk or in a bucket, through pyarrow's file systems."""

import contextlib
import os
import string
import urllib.parse
from pathlib import Path
from typing import Any

from gridarena.files import Files, write_atomically

GCS_RETRY_SECONDS = 15  # and not pyarrow's 15 minutes
_ENDPOINTS = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3")
S3_VARIABLES = (
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_DEFAULT_REGION"),
    *_ENDPOINTS,
)


class Storage:
    def __init__(self, uri: str) -> None:
        self._system, self._root = _file_system(uri)
        self.held: dict[str, int | None] = {}
        """The files that are ours to replace, with a hash of those that we have written."""

    def has(self, name: str) -> bool:
        return bool(self._system.get_file_info(f"{self._root}/{name}").is_file)

    def read(self, name: str) -> bytes:
        with self._system.open_input_stream(f"{self._root}/{name}", compression=None) as file:
            return bytes(file.read())

    def sync(self, files: Files) -> None:
        """Write those that have changed, in their order, and only then delete what it held besides."""
        for name, content in files.items():
            if self.held.get(name) != hash(content):
                self._write(f"{self._root}/{name}", content)
                self.held[name] = hash(content)
        for name in self.held.keys() - files.keys():
            with contextlib.suppress(FileNotFoundError):
                self._system.delete_file(f"{self._root}/{name}")
            del self.held[name]

    def _write(self, path: str, content: bytes) -> None:
        if self._system.type_name == "local":
            write_atomically(Path(path), content)
        else:  # a bucket shows a file only once it is whole
            with self._system.open_output_stream(path, compression=None) as file:
                file.write(content)


def _file_system(uri: str) -> tuple[Any, str]:
    if "AWS_ACCESS_KEY_ID" in os.environ:  # then there is no need to ask the cloud's metadata address for a key
        os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    from pyarrow import fs

    if "://" not in uri:
        return fs.LocalFileSystem(), Path(uri).absolute().as_posix()
    parts, options = urllib.parse.urlsplit(uri), {}
    if parts.scheme == "s3" and os.environ.keys() & _ENDPOINTS:
        options["region"] = fs.S3FileSystem().region  # the user's; or pyarrow would ask Amazon where the bucket is
    if parts.scheme in ("gs", "gcs"):
        options["retry_limit_seconds"] = GCS_RETRY_SECONDS
    if added := [f"{key}={value}" for key, value in options.items() if f"{key}=" not in parts.query]:
        uri = parts._replace(query="&".join([parts.query, *added]).lstrip("&")).geturl()
    system, root = fs.FileSystem.from_uri(urllib.parse.quote(uri, safe=string.punctuation))
    return system, root.rstrip("/")
