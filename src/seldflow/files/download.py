"""Checked downloads."""

import hashlib
import sys
import time
from pathlib import Path
from typing import NamedTuple

from seldflow.errors import SeldflowError
from seldflow.files.atomic import atomic

ATTEMPTS = 4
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
    """Fetch `url` to `path`. Broken transfers and a busy server are tried again."""
    import pooch
    import requests

    fetch = pooch.HTTPDownloader(progressbar=checksum is not None, chunk_size=1 << 20, timeout=60)
    for attempt in range(1, ATTEMPTS + 1):
        pause_s = 0.5 * 2**attempt
        try:
            with atomic(path) as partial:
                fetch(url, str(partial), None)
                if checksum and not matches(partial, checksum):
                    raise requests.RequestException(f"what arrived does not match {checksum}")
            return
        except requests.RequestException as error:
            reply = error.response
            if attempt == ATTEMPTS or (reply is not None and reply.status_code not in _PASSING_STATUSES):
                raise SeldflowError(
                    f"{url}: download failed ({error}). Fetch it elsewhere and save it as {path}."
                ) from error
            if reply is not None and reply.headers.get("Retry-After", "").isdigit():
                pause_s = min(int(reply.headers["Retry-After"]), 120)
            print(f"{url}: {error}. Trying again in {pause_s:g} s.", file=sys.stderr)
            time.sleep(pause_s)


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
