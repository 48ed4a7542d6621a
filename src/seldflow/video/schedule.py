"""When the networks run.

The video passes in windows of 1.2 s. The adaptive schedule looks at a window's last frame, and only if
something changed. Where that look does not explain the frames before it, the window is halved and each
half treated alike. So a still room costs nothing between key frames, steady movement costs one look per
window, and the busiest scene one look in three frames.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from seldflow.config.keypoints import KeypointSettings
from seldflow.spatial.directions import pixels_to_vectors
from seldflow.spatial.timing import LABEL_RATE
from seldflow.video import flow
from seldflow.video.networks import Detector, Networks, Pose
from seldflow.video.panorama import detect_around, nearest_copy
from seldflow.video.parts import find_parts
from seldflow.video.people import People, Stretch
from seldflow.video.pictures import Picture, changed_share, has_stray_motion
from seldflow.video.tracking import Scene, Tracker

WINDOW = 12
_SHORTEST_GAP = 3
_STRAY_GAP = 6
"""Between looks while something moves that is no known person, such as a screen or a shadow."""
_UPHEAVAL_SHARE = 0.3
"""With this much of a box changed, its person may have gone."""
_STILL_SHARE = 0.002

Poses = dict[int, np.ndarray]
"""The parts (5, 3) in one frame, by track."""


class _Look(NamedTuple):
    """What a network last saw."""

    frame: int
    small: np.ndarray


class _Span(NamedTuple):
    """A track between two places in the window."""

    track: int
    first: int
    last: int


def follow_people(
    frames: Iterable[tuple[int, np.ndarray]], networks: Networks, settings: KeypointSettings
) -> Iterator[Stretch]:
    """The people in consecutive numbered RGB frames, window by window."""
    pictures = (Picture(*frame) for frame in frames)
    if (previous := next(pictures, None)) is None:
        return
    detection = _Detection(networks.detector, settings, previous.width)
    estimation = _Estimation(networks.pose, settings)
    # Each window starts with the last picture of the one before. The first has only itself for that.
    fresh = [previous]
    while fresh:
        window = [previous, *fresh]
        scenes = [detection.tracker.scene, *detection.scenes(window)]
        poses = estimation.poses(window, scenes)
        if _lost_a_mouth(poses[0], poses[-1]):
            detection.look = None  # the person may have gone without leaving their box
        yield Stretch(_rows(fresh, scenes[1:], poses[1:]), fresh[-1].frame + 1)
        previous, fresh = fresh[-1], list(islice(pictures, WINDOW))


class _Detection:
    def __init__(self, detector: Detector, settings: KeypointSettings, width: int) -> None:
        self.detector, self.settings = detector, settings
        self.tracker = Tracker(width, settings.detector.threshold)
        self.look: _Look | None = None

    def scenes(self, window: list[Picture]) -> list[Scene]:
        """The scene in each picture after the first."""
        tracker = self.tracker
        if self.settings.schedule == "every-frame":
            detections = detect_around(self.detector, [p.rgb for p in window[1:]], tracker.threshold)
            return [tracker.advance(found, tracker.match(found, 1), 1)[0] for found in detections]
        if self._is_calm(window[1:]):
            return tracker.hold(len(window) - 1)
        self.look = _Look(window[-1].frame, window[-1].small)
        return self._bridge(window, self._detect(window[-1]))

    def _detect(self, picture: Picture) -> np.ndarray:
        # A miss here would last many frames, so a weak detection may keep a known person in view.
        return detect_around(self.detector, [picture.rgb], self.tracker.threshold / 2)[0]

    def _is_calm(self, pictures: list[Picture]) -> bool:
        if self.look is None or _is_due(self.look, pictures[-1], self.settings):
            return False
        before, threshold = self.look.small, self.settings.motion_threshold
        boxes = [sighting.box for sighting in self.tracker.scene.values()]
        if any(has_stray_motion(before, picture, boxes, threshold) for picture in reversed(pictures)):
            return False
        return all(changed_share(before, pictures[-1], box, threshold) < _UPHEAVAL_SHARE for box in boxes)

    def _bridge(self, pictures: list[Picture], found: np.ndarray) -> list[Scene]:
        """From the current scene, in the first picture, to the detections in the last."""
        gap = len(pictures) - 1
        match = self.tracker.match(found, gap)
        explained = match.sure
        if explained and gap > _STRAY_GAP:
            explained = not self._strays(pictures, self.tracker.between(found, match, gap))
        if explained or gap <= _SHORTEST_GAP:
            return self.tracker.advance(found, match, gap)
        middle = gap // 2
        earlier = self._bridge(pictures[: middle + 1], self._detect(pictures[middle]))
        return earlier + self._bridge(pictures[middle:], found)

    def _strays(self, pictures: list[Picture], scenes: list[Scene]) -> bool:
        for picture, scene in zip(pictures[1:-1], scenes, strict=False):
            boxes = [sighting.box for sighting in (*self.tracker.scene.values(), *scene.values())]
            if has_stray_motion(pictures[0].small, picture, boxes, self.settings.motion_threshold):
                return True
        return False


class _Estimation:
    def __init__(self, pose: Pose, settings: KeypointSettings) -> None:
        self.pose, self.settings = pose, settings
        self.latest: Poses = {}
        self.looks: dict[int, _Look] = {}

    def poses(self, window: list[Picture], scenes: list[Scene]) -> list[Poses]:
        """The poses in each picture. Each round of halving is one batch, across frames and people."""
        poses: list[Poses] = [self.latest, *({} for _ in window[1:])]
        wanted: list[tuple[int, int]] = []
        spans = []
        for track, first, last in _spans(scenes):
            if self.settings.schedule == "every-frame":
                wanted += [(track, place) for place in range(max(first, 1), last + 1)]
            elif first == 0 and self._is_still(track, window[1 : last + 1], scenes[0][track].box):
                for place in range(1, last + 1):
                    poses[place][track] = self.latest[track]
            else:
                wanted += [(track, place) for place in sorted({first, last} - {0})]
                spans.append(_Span(track, first, last))
                self.looks[track] = _Look(window[last].frame, window[last].small)
        while wanted:
            boxes = np.array([scenes[place][track].box for track, place in wanted])
            found = find_parts(self.pose, [window[place] for _, place in wanted], boxes)
            for (track, place), parts in zip(wanted, found, strict=True):
                poses[place][track] = parts
            open_spans = [span for span in spans if not self._fill(span, window, scenes, poses)]
            wanted, spans = [], []
            for track, first, last in open_spans:
                wanted.append((track, middle := (first + last) // 2))
                spans += [_Span(track, first, middle), _Span(track, middle, last)]
        self.latest = poses[-1]
        self.looks = {track: look for track, look in self.looks.items() if track in self.latest}
        return poses

    def _is_still(self, track: int, pictures: list[Picture], box: np.ndarray) -> bool:
        look, threshold = self.looks[track], self.settings.motion_threshold
        return not _is_due(look, pictures[-1], self.settings) and all(
            changed_share(look.small, picture, box, threshold) <= _STILL_SHARE for picture in pictures[::-1]
        )

    def _fill(self, span: _Span, window: list[Picture], scenes: list[Scene], poses: list[Poses]) -> bool:
        """Fill in the poses between a span's ends, if that can be done without the network."""
        track, first, last = span
        if last - first <= 1:
            return True
        start, end = poses[first][track], poses[last][track]
        if flow.shows_mouth(start) != flow.shows_mouth(end):
            return False
        boxes = np.array([scene[track].box for scene in scenes[first : last + 1]])
        if last - first <= _SHORTEST_GAP:
            path: np.ndarray | None = flow.interpolate(start, end, boxes, window[0].width)
        else:
            path = flow.follow(start, end, boxes, window[first : last + 1], self.settings.motion_threshold)
        if path is None:
            return False
        for place in range(first + 1, last):
            poses[place][track] = path[place - first]
        return True


def _is_due(look: _Look, picture: Picture, settings: KeypointSettings) -> bool:
    return picture.frame - look.frame >= settings.key_frame_s * LABEL_RATE


def _lost_a_mouth(before: Poses, after: Poses) -> bool:
    return any(flow.shows_mouth(before[t]) and not flow.shows_mouth(after[t]) for t in before if t in after)


def _spans(scenes: list[Scene]) -> Iterator[_Span]:
    """Each unbroken stay of each track, unless it ended with the window before."""
    for track in sorted(set().union(*scenes[1:])):
        for present, stay in groupby(range(len(scenes)), [track in scene for scene in scenes].__getitem__):
            if present and (places := list(stay))[-1] > 0:
                yield _Span(track, places[0], places[-1])


def _rows(pictures: list[Picture], scenes: list[Scene], poses: list[Poses]) -> People:
    rows = [
        (picture.frame, track, scene[track].box, scene[track].score, pose[track])
        for picture, scene, pose in zip(pictures, scenes, poses, strict=True)
        for track in sorted(scene)
    ]
    if not rows:
        return People.join([])
    frame, track, boxes, scores, parts = map(np.array, zip(*rows, strict=True))
    height, width = pictures[0].rgb.shape[:2]
    directions = pixels_to_vectors(parts[..., 0], parts[..., 1], width=width, height=height)
    return People(frame, track, nearest_copy(boxes, width / 2, width), scores, directions, parts[..., 2])
