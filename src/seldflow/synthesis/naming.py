"""Where a scene's files go."""

import re
from collections.abc import Sequence
from pathlib import Path

from seldflow.recordings.layout import layout_path

FORMATS = ("foa", "mic")
DIALECT = "starss23"
SPLITS = ("train", "validation", "test")
_FOLDS = {"train": 1, "validation": 2, "test": 4}
_ROOMS_PER_SPLIT = 1000


def scene_stem(split: str, room: int, index: int) -> str:
    """`room` and `index` count from 0. No two splits share a room number."""
    return f"fold{_FOLDS[split]}_room{SPLITS.index(split) * _ROOMS_PER_SPLIT + room + 1}_mix{index + 1:03d}"


def split_of_stem(name: str) -> str | None:
    """The split that a scene of this name was made for. The name may have its origin in front."""
    found = re.search(r"fold(\d)_room\d+_mix\d+$", name)
    return next((split for split, fold in _FOLDS.items() if found and int(found[1]) == fold), None)


def records_of(root: Path, split: str) -> list[Path]:
    return sorted((root / "records").glob(f"fold{_FOLDS[split]}_room*_mix*.json"))


def record_path(root: Path, stem: str) -> Path:
    return root / "records" / f"{stem}.json"


def scene_files(record: Path, split: str, formats: Sequence[str]) -> dict[str, Path]:
    """The audio and the labels that belong to a scene's record."""
    return {
        medium: layout_path(record.parents[1], medium, split, record.stem) for medium in (*formats, "labels")
    }
