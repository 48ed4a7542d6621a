"""Indexes: which cache files make up each recording. With one, a cache is usable with no config."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from seldflow.errors import DamagedFile, SeldflowError
from seldflow.files.atomic import write_json
from seldflow.files.hashing import hash_value
from seldflow.files.records import read_json

_FILES = ("features", "labels", "video")


class CachedRecording(TypedDict):
    name: str
    split: str  # train, validation, test or eval
    room: str
    synthetic: bool
    features: Path
    labels: Path | None
    video: Path | None  # the file of the gaussians stage
    details: NotRequired[str]  # `config.features.details_of` as JSON, unless that is empty


class View(TypedDict):
    """The data that some experiments share."""

    experiments: list[str]
    kind: str
    classes: list[str]
    recordings: list[CachedRecording]


def write_index(path: Path, views: Sequence[View]) -> None:
    """`path` is `<cache>/index/<project>.json`. Paths in it are relative to the cache."""

    def relative(recording: Any) -> dict[str, Any]:
        files = {name: recording[name].relative_to(path.parents[1]) for name in _FILES if recording[name]}
        return recording | {name: file.as_posix() for name, file in files.items()}

    stored = [{**view, "recordings": list(map(relative, view["recordings"]))} for view in views]
    write_json(path, [view | {"xxh3": hash_value(view)} for view in stored])


def read_views(path: Path) -> list[Any]:
    """One project's index, as stored."""
    views = read_json(path)
    for view in views:
        if "xxh3" in view and view.pop("xxh3") != hash_value(view):
            raise DamagedFile(path)
    return views


def read_index(cache: Path, experiment: str | None, *, video: bool = False) -> View:
    """The data of `experiment`, or of `<project>/<experiment>` where projects differ.

    By default, of the first experiment, or the first with video if `video` is set.
    """
    names, found = [], []
    for path in sorted((cache / "index").glob("[!.]*.json")):
        views = read_views(path)
        names += [f"{path.stem}/{name}" for view in views for name in view["experiments"]]
        for view in views:
            aliases = [alias for name in view.pop("experiments") for alias in (name, f"{path.stem}/{name}")]
            fits = not video or any(recording["video"] for recording in view["recordings"])
            if experiment in aliases or (experiment is None and fits):
                found.append(view)
                break
    if not names:
        raise SeldflowError(f"{cache}: holds no index. Build the target `features` first.")
    if not found or any(view != found[0] for view in found):
        wanted = "an `experiment` with video" if video else "`experiment`"
        raise SeldflowError(f"{cache}: choose {wanted} from {', '.join(names)}.")
    for recording in found[0]["recordings"]:
        recording.update({name: cache / recording[name] for name in _FILES if recording[name]})
    return found[0] | {"experiments": [experiment] if experiment else []}
