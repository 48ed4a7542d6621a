"""Content hashes, and the raw files that they stand for."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

_ENCODER = json.JSONEncoder(sort_keys=True, check_circular=False)


class Source(NamedTuple):
    """A raw input. Only `hash` enters keys and caches; `path` is None where only the cache was shared."""

    hash: str
    path: Path | None

    @property
    def file(self) -> Path:
        """The path, for jobs: the planner schedules none whose sources are absent."""
        assert self.path is not None
        return self.path


def path_of(file: Source | Path) -> Path:
    """A job gets a raw input as a Source, and a file that another job made as a path."""
    return file.file if isinstance(file, Source) else file


def hash_of(file: Source | Path) -> str:
    return file.hash if isinstance(file, Source) else hash_file(file)


def signature(path: Path) -> list[int]:
    """Changes with the content. Unlike mtime, ctime cannot be set back."""
    stat = path.stat()
    return [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino]


def hash_file(path: Path) -> str:
    digest = xxhash.xxh3_128()
    with path.open("rb", buffering=0) as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def hash_value(value: Any) -> str:
    """Sixteen hexadecimal digits for JSON data."""
    return xxhash.xxh3_64_hexdigest(_ENCODER.encode(value).encode())
