"""A room: responses at known positions, the paths that they form, and its ambient noise."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from seldflow.cache import store
from seldflow.spatial.directions import angle_between_deg
from seldflow.spatial.timing import SAMPLE_RATE

LARGEST_STEP_DEG = 10
_LARGEST_STEP_M = 0.5
_SHORTEST_PATH_DEG = 20
_AXES = {"responses": "position,channel,tap", "tails": "variant,channel,tap", "ambience": "channel,sample"}


class Track(NamedTuple):
    """Neighbouring positions that a source can move along."""

    positions: np.ndarray
    travelled_deg: np.ndarray
    closed: bool
    """Then the first position is repeated at the end."""


@dataclass(frozen=True)
class Room:
    """The mappings are by format. Their values are arrays, or anything that is sliced like one."""

    directions: np.ndarray
    """Unit vectors (positions, 3) from the microphone."""
    distances_m: np.ndarray
    """(positions,), NaN where unknown."""
    responses: Mapping[str, Any]
    """(positions, channels, taps) at 24 kHz."""
    tails: Mapping[str, Any] = field(default_factory=dict)
    """(variants, channels, taps): late reverberation that is added to the response of any position."""
    ambience: Mapping[str, Any] = field(default_factory=dict)
    """(channels, samples), played in a loop."""
    breaks: Sequence[int] = ()
    """Positions that start a new track even if they lie near the one before."""
    about: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def tracks(self) -> list[Track]:
        positions = np.arange(len(self.directions))
        jumps = np.flatnonzero(~self._near(positions[:-1], positions[1:])) + 1
        tracks = []
        for run in np.split(positions, sorted({*jumps, *self.breaks} - {0})):
            closed = len(run) > 2 and bool(self._near(run[0], run[-1]))
            run = np.append(run, run[0]) if closed else run
            steps = angle_between_deg(self.directions[run[:-1]], self.directions[run[1:]])
            if steps.sum() >= _SHORTEST_PATH_DEG:
                tracks.append(Track(run, np.concatenate([[0], steps.cumsum()]), closed))
        return tracks

    def _near(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        far = np.abs(self.distances_m[first] - self.distances_m[second]) > _LARGEST_STEP_M
        return ~far & (
            angle_between_deg(self.directions[first], self.directions[second]) <= LARGEST_STEP_DEG + 1e-3
        )


def write_room(path: Path, room: Room) -> None:
    with store.create(path, "room", sample_rate=SAMPLE_RATE, about=dict(room.about)) as file:
        store.add(file, "directions", room.directions, "position,xyz")
        store.add(file, "distances_m", room.distances_m, "position")
        store.add(file, "breaks", np.array(room.breaks, np.int64), "track")
        for part, axes in _AXES.items():
            for audio_format, array in getattr(room, part).items():
                store.add(file, f"{audio_format}_{part}", np.asarray(array, np.float32), axes)


@contextmanager
def open_room(path: Path) -> Iterator[Room]:
    """Responses are read as they are needed: a measured room has over a gigabyte of them."""
    with store.open_file(path) as file:
        parts = [
            {name.partition("_")[0]: file[name] for name in file if name.endswith(part)} for part in _AXES
        ]
        directions, distances_m, breaks = (file[name][()] for name in ("directions", "distances_m", "breaks"))
        yield Room(directions, distances_m, parts[0], parts[1], parts[2], breaks.tolist())
