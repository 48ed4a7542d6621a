"""The people found in a video, and the keypoints file that holds them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from seldflow.cache import store
from seldflow.errors import SeldflowError
from seldflow.spatial.timing import LABEL_RATE

PARTS = ("mouth", "left hand", "right hand", "left foot", "right foot")

_LAYOUT: dict[str, tuple[str, tuple[int, ...], type]] = {
    "frame": ("row", (), np.int32),
    "track": ("row", (), np.int32),
    "boxes": ("row,edge", (4,), np.float32),
    "scores": ("row", (), np.float32),
    "directions": ("row,part,xyz", (len(PARTS), 3), np.float32),
    "confidence": ("row,part", (len(PARTS),), np.float32),
}


@dataclass(frozen=True)
class People:
    """One row per person and 100 ms frame, in the order of frames. Directions are the camera's."""

    frame: np.ndarray
    track: np.ndarray
    boxes: np.ndarray
    """Left, top, right and bottom in pixels. A box across the seam reaches beyond the picture."""
    scores: np.ndarray
    directions: np.ndarray
    confidence: np.ndarray

    @classmethod
    def join(cls, pieces: Sequence["People"]) -> "People":
        columns: dict[str, np.ndarray] = {}
        for name, (_, shape, dtype) in _LAYOUT.items():
            arrays = [np.empty((0, *shape)), *(getattr(piece, name) for piece in pieces)]
            columns[name] = np.concatenate(arrays).astype(dtype)
        return cls(**columns)

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: np.ndarray | slice) -> "People":
        return People(*(getattr(self, column.name)[rows] for column in fields(self)))

    def at(self, frame: int) -> "People":
        return self[slice(*np.searchsorted(self.frame, [frame, frame + 1]))]


class Stretch(NamedTuple):
    """The people in some consecutive frames, and how many frames the video has had by their end."""

    people: People
    frames: int


def write_people(path: Path, stretches: Iterable[Stretch], **attributes: Any) -> None:
    """Write a keypoints file as the stretches arrive, so that memory does not grow with the video."""
    with store.create(path, "keypoints", rate_hz=LABEL_RATE, parts=PARTS, frames=0, **attributes) as file:
        for name, (axes, shape, dtype) in _LAYOUT.items():
            file.create_dataset(name, (0, *shape), dtype, maxshape=(None, *shape), chunks=(256, *shape))
            file[name].attrs["axes"] = axes
        waiting: list[People] = []

        def flush() -> None:
            people = People.join(waiting)
            waiting.clear()
            for name, dataset in file.items():
                start = len(dataset)
                dataset.resize(start + len(people), axis=0)
                dataset[start:] = getattr(people, name)

        frames = 0
        for stretch in stretches:
            waiting.append(stretch.people)
            frames = stretch.frames
            if len(waiting) == 64:
                flush()
        flush()
        file.attrs["frames"] = frames


def read_people(path: Path) -> tuple[People, dict[str, Any]]:
    """The rows and the attributes of a keypoints file."""
    with store.open_file(path) as file:
        if file.attrs["content"] != "keypoints":
            raise SeldflowError(f"{path}: holds {file.attrs['content']}. Give a keypoints file.")
        return People(**{name: file[name][()] for name in _LAYOUT}), dict(file.attrs)
