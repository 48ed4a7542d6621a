"""Listing, verifying and pruning a cache folder."""

import json
import re
import time
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from seldflow.cache import store
from seldflow.errors import SeldflowError
from seldflow.files.atomic import PARTIAL_PREFIX

_KEYED = re.compile(r"[a-z_]+/[0-9a-f]{16}/[0-9a-f]{16}\.h5")
_UNFINISHED = re.compile(rf"[a-z_]+/[0-9a-f]{{16}}/{re.escape(PARTIAL_PREFIX)}[0-9a-f]{{12}}\.h5")
_ABANDONED_AFTER_S = 24 * 3600


def _named_like(cache: Path, pattern: re.Pattern[str]) -> Iterator[Path]:
    for path in sorted(cache.glob("*/*/*.h5")):
        relative = path.relative_to(cache)
        # Through a link, a path could lead out of the cache.
        if pattern.fullmatch(relative.as_posix()) and path.resolve() == cache.resolve() / relative:
            yield path


def cache_files(cache: Path) -> list[Path]:
    if not cache.is_dir():
        raise SeldflowError(f"{cache}: no such cache folder.")
    return list(_named_like(cache, _KEYED))


def verify(path: Path) -> None:
    with store.open_file(path) as file:
        try:
            damaged = [name for name, data in file.items() if store.checksum(data) != data.attrs["xxh3"]]
        except (OSError, KeyError, RuntimeError, AttributeError):
            damaged = ["its structure"]
    if damaged:
        raise SeldflowError(f"{path}: {damaged[0]} is damaged. Delete the file, and it is made again.")


def claims(cache: Path, key: str) -> dict[str, list[str]]:
    """For each project that has filled the cache, the list under `key` in its snapshot."""
    snapshots = (cache / "inventory").glob("[!.]*.json")
    return {path.stem: json.loads(path.read_bytes()).get(key, []) for path in snapshots}


def unused_files(cache: Path, in_use: Collection[str], raw: Sequence[Path]) -> list[Path]:
    """Files that seldflow wrote, by both their names and their content, and that are not `in_use`."""
    candidates = [path for path in cache_files(cache) if path.relative_to(cache).as_posix() not in in_use]
    long_ago = time.time() - _ABANDONED_AFTER_S
    unfinished = [path for path in _named_like(cache, _UNFINISHED) if path.stat().st_mtime < long_ago]
    inside = [place.resolve() for place in raw if place.resolve().is_relative_to(cache.resolve())]
    return [
        path
        for path in (*filter(_is_ours, candidates), *unfinished)
        if not any(map(path.resolve().is_relative_to, inside))
    ]


def _is_ours(path: Path) -> bool:
    try:
        store.open_file(path).close()
    except SeldflowError:
        return False
    return True
