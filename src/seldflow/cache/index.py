"""Indexes: which cache files make up a recording. With them a cache is usable with no config."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict, cast

from seldflow.errors import SeldflowError
from seldflow.files.atomic import write_json

_FILES = ("features", "labels", "video")


class CachedRecording(TypedDict):
    name: str
    split: str  # train, validation, test or eval
    room: str
    synthetic: bool
    features: Path
    labels: Path | None
    video: Path | None  # the file of the gaussians stage


def index_path(cache: Path, name: str) -> Path:
    return cache / "index" / f"{name}.json"


def write_index(path: Path, kind: str, classes: Sequence[str], recordings: Sequence[CachedRecording]) -> None:
    cache = path.parents[1]
    rows: list[dict[str, Any]] = [dict(recording) for recording in recordings]
    for row in rows:
        row.update({field: row[field].relative_to(cache).as_posix() for field in _FILES if row[field]})
    write_json(path, {"kind": kind, "classes": list(classes), "recordings": rows})


def read_index(cache: Path, name: str | None = None) -> tuple[str, list[str], list[CachedRecording]]:
    """The feature kind, class names and recordings of the index `name`, or of the cache's only data."""
    found = {path.stem: path.read_text("utf-8") for path in sorted((cache / "index").glob("[!.]*.json"))}
    if not found:
        raise SeldflowError(f"{cache}: holds no index. Build the target `features` first.")
    if name is None and len(set(found.values())) == 1:
        name = next(iter(found))
    if name not in found:
        raise SeldflowError(f"{cache}: choose one of its indexes: {', '.join(found)}.")
    index = json.loads(found[name])
    for row in index["recordings"]:
        row.update({field: cache / row[field] for field in _FILES if row[field]})
    return index["kind"], index["classes"], cast(list[CachedRecording], index["recordings"])
