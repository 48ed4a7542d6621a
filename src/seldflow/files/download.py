"""Checked downloads."""

import fcntl
import hashlib
import os
import sys
import time
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import IO, NamedTuple

from seldflow import __version__
from seldflow.errors import SeldflowError

ATTEMPTS = 4
_CHUNK = 1 << 16
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)


class Published(NamedTuple):
    """A file at its publisher. `checksum` is "md5:..." or "sha256:...", as far as the publisher gives it."""

    filename: str
    url: str
    checksum: str


def matches(path: Path, checksum: str) -> bool:
    algorithm, _, expected = checksum.partition(":")
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, algorithm).hexdigest().startswith(expected)


def download(url: str, path: Path, checksum: str | None) -> None:
    """Fetch `url` to `path`. With a `checksum`, a broken transfer is resumed, in a later run too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.part")
    with partial.open("ab") as file:
        with suppress(OSError):  # Some cluster file systems have no locks. The checksum still guards.
            fcntl.flock(file, fcntl.LOCK_EX)
        try:
            if not (checksum and path.exists() and matches(path, checksum)):  # by another job, meanwhile
                _fetch(url, file, path, checksum)
                partial.replace(path)
        finally:
            if partial.exists() and not partial.stat().st_size:
                partial.unlink()


def _fetch(url: str, file: IO[bytes], path: Path, checksum: str | None) -> None:
    """Attempts that get further than any before do not count as failures."""
    import requests

    failures, farthest = 0, file.seek(0, os.SEEK_END)
    while True:
        try:
            if not checksum:
                file.truncate(0)
            _continue(url, file)
            if not checksum or matches(Path(file.name), checksum):
                return
            file.truncate(0)
            raise requests.RequestException(f"what arrived does not match {checksum}")
        except requests.RequestException as error:
            reply, size = error.response, file.seek(0, os.SEEK_END)
            failures, farthest = failures + 1 if size <= farthest else 1, max(size, farthest)
            if failures == ATTEMPTS or (reply is not None and reply.status_code not in _PASSING_STATUSES):
                raise SeldflowError(
                    f"{url}: download failed ({error}). Try later, or fetch it by hand and save it as {path}."
                ) from error
            pause_s = 0.5 * 2**failures
            if reply is not None and reply.headers.get("Retry-After", "").isdigit():
                pause_s = min(int(reply.headers["Retry-After"]), 120)
            print(f"{url}: {error}. Trying again in {pause_s:g} s.", file=sys.stderr)
            time.sleep(pause_s)


def _continue(url: str, file: IO[bytes]) -> None:
    """Append what `file` lacks. A server that ignores the range sends all, which then replaces it."""
    import requests
    from tqdm import tqdm

    headers = {"User-Agent": f"seldflow/{__version__}", "Accept-Encoding": "identity"}
    if size := file.seek(0, os.SEEK_END):
        headers["Range"] = f"bytes={size}-"
    with requests.get(url, headers=headers, stream=True, timeout=60) as reply:
        if size and reply.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # nothing is left to fetch
        reply.raise_for_status()
        if reply.status_code != HTTPStatus.PARTIAL_CONTENT:
            file.truncate(0)
        total = int(reply.headers.get("Content-Length", 0))
        name = Path(file.name).stem.lstrip(".")
        with tqdm(desc=name, total=total, unit="B", unit_scale=True, mininterval=2, delay=2) as bar:
            for chunk in reply.iter_content(_CHUNK):
                bar.update(file.write(chunk))
    file.flush()


def obtain(published: Published, folder: Path) -> Path:
    """The file in `folder`, downloaded if it is absent. One that is there is checked and never replaced."""
    path = folder / published.filename
    if not path.exists():
        download(published.url, path, published.checksum)
    elif not matches(path, published.checksum):
        raise SeldflowError(
            f"{path}: does not match its publisher's checksum, {published.checksum}. "
            "Delete it to download it again."
        )
    return path
