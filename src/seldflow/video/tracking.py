"""Who is who from one detection to the next."""

from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from seldflow.spatial.timing import LABEL_RATE
from seldflow.video.panorama import centres, nearest_copy, overlap, sizes

_MEMORY_FRAMES = 5 * LABEL_RATE
_SURE_OVERLAP = 0.4
_MAX_DISTANCE = 0.5
"""How far someone may be from where they were expected, in box heights."""


class Sighting(NamedTuple):
    box: np.ndarray
    score: float
    velocity: np.ndarray
    """Of the box's centre (2,), in pixels per frame."""

    def after(self, frames: int) -> np.ndarray:
        """The box that steady movement leads to."""
        return self.box + self.velocity[[0, 1, 0, 1]] * frames


Scene = dict[int, Sighting]
"""The people in one frame, by track."""


class Match(NamedTuple):
    rows: dict[int, int]
    """The detection that continues each track."""
    newcomers: list[int]
    sure: bool
    """Everybody is where they were expected, and nobody came or went."""


class Tracker:
    """Detections are (n, 5). One below `threshold` can continue a track, but cannot start one."""

    def __init__(self, width: int, threshold: float) -> None:
        self.width, self.threshold = width, threshold
        self.scene: Scene = {}
        self._frame = 0
        self._lost: dict[int, tuple[int, np.ndarray]] = {}
        self._numbers = count()

    def match(self, found: np.ndarray, frames: int) -> Match:
        """Pair the current scene with detections made `frames` later. Nothing changes yet."""
        tracks, strong = list(self.scene), found[:, 4] >= self.threshold
        rows, sure = {}, True
        if tracks and len(found):
            expected = np.array([sighting.after(frames) for sighting in self.scene.values()])[:, None]
            boxes = nearest_copy(found[:, :4], centres(expected)[..., 0], self.width)
            shared = overlap(expected, boxes)
            distance = np.abs(expected - boxes).mean(axis=-1) * 2 / sizes(expected).max(axis=-1)
            allowed = (shared >= _SURE_OVERLAP) | (strong & ((distance < _MAX_DISTANCE) | (shared > 0.25)))
            cost = np.where(allowed, 1 - shared + distance + ~strong, 10)
            for index, row in zip(*linear_sum_assignment(cost), strict=True):
                if allowed[index, row]:
                    rows[tracks[index]] = int(row)
                    sure &= bool(shared[index, row] >= _SURE_OVERLAP)
        newcomers = [row for row in np.flatnonzero(strong).tolist() if row not in rows.values()]
        return Match(rows, newcomers, sure and not newcomers and len(rows) == len(tracks))

    def between(self, found: np.ndarray, match: Match, frames: int) -> list[Scene]:
        """The next `frames` scenes of those who stay, each moving straight to their detection."""
        scenes: list[Scene] = [{} for _ in range(frames)]
        for track, row in match.rows.items():
            old, new = self.scene[track], found[row, :4]
            start = nearest_copy(old.box, centres(new)[0], self.width)
            step = (new - start) / frames
            velocity = centres(step)
            if frames == 1:  # over one frame, a box's jitter is as large as a walker's step
                velocity = (velocity + old.velocity) / 2
            for passed, scene in enumerate(scenes, 1):
                scene[track] = Sighting(start + step * passed, float(found[row, 4]), velocity)
        return scenes

    def advance(self, found: np.ndarray, match: Match, frames: int) -> list[Scene]:
        """Accept a match, and return the next `frames` scenes. People come and go halfway."""
        scenes = self.between(found, match, frames)
        self._frame += frames
        self._lost = {t: lost for t, lost in self._lost.items() if self._frame - lost[0] <= _MEMORY_FRAMES}
        for row in match.newcomers:
            track = self._recognize(found[row, :4])
            for scene in scenes[(frames - 1) // 2 :]:
                scene[track] = Sighting(found[row, :4], float(found[row, 4]), np.zeros(2))
        for track, old in self.scene.items():
            if track not in match.rows:
                self._lost[track] = (self._frame, old.box)
                for passed, scene in enumerate(scenes[: frames // 2], 1):
                    scene[track] = old._replace(box=old.after(passed))
        self.scene = scenes[-1]
        return scenes

    def hold(self, frames: int) -> list[Scene]:
        """The next `frames` scenes, where nobody moves."""
        self._frame += frames
        self.scene = {track: old._replace(velocity=np.zeros(2)) for track, old in self.scene.items()}
        return [self.scene] * frames

    def _recognize(self, box: np.ndarray) -> int:
        """The track that was lately lost at this place, or a new one."""
        shared = {
            track: float(overlap(box, nearest_copy(old, centres(box)[0], self.width)))
            for track, (_, old) in self._lost.items()
        }
        if max(shared.values(), default=0) < 0.25:
            return next(self._numbers)
        del self._lost[track := max(shared, key=shared.__getitem__)]
        return track
