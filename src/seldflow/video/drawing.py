"""Boxes, keypoints and labelled directions drawn on the video."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from seldflow.errors import SeldflowError
from seldflow.files.atomic import atomic
from seldflow.recordings.labels import Labels
from seldflow.runtime.progress import track
from seldflow.spatial.directions import to_vectors, vectors_to_pixels
from seldflow.spatial.timing import LABEL_RATE
from seldflow.video.encoding import frame_from_rgb, video_writer
from seldflow.video.frames import sample_frames, video_duration_s, video_size
from seldflow.video.people import People, read_people

BOX_COLOUR, LABEL_COLOUR = (0, 230, 118), (255, 64, 255)
PART_COLOURS = ((255, 40, 40), (255, 170, 0), (255, 170, 0), (0, 170, 255), (0, 170, 255))
_MIN_CONFIDENCE = 0.3
_MIN_WIDTH_PX = 960


@dataclass(frozen=True)
class Overlay:
    """What to draw on a video. Labels are in the microphone's frame, and people in the camera's."""

    video: Path
    people: People
    time_offset_s: float = 0.0
    labels: Labels | None = None
    classes: Sequence[str] = ()
    yaw_offset_deg: float = 0.0

    def busiest_frame(self) -> int:
        """A frame with the most people and labels, among those that the video covers."""
        frames = np.concatenate([self.people.frame, self.labels.frame if self.labels else []]).astype(int)
        covered = int((video_duration_s(self.video) - self.time_offset_s) * LABEL_RATE)
        return int(np.bincount(frames[frames < covered], minlength=1).argmax())

    def picture(self, frame: int) -> np.ndarray:
        """The RGB image (height, width, 3) of one label frame, at least 960 pixels wide."""
        with closing(sample_frames(self.video, self.time_offset_s, first=frame)) as frames:
            return self._draw(*next(frames))

    def write_picture(self, path: Path, frame: int) -> None:
        _, content = cv2.imencode(path.suffix, cv2.cvtColor(self.picture(frame), cv2.COLOR_RGB2BGR))
        with atomic(path) as partial:
            partial.write_bytes(content.tobytes())

    def write_video(self, path: Path) -> None:
        total = round((video_duration_s(self.video) - max(self.time_offset_s, 0)) * LABEL_RATE)
        with video_writer(path, LABEL_RATE) as write:
            for frame, image in track(sample_frames(self.video, self.time_offset_s), self.video.name, total):
                write(frame_from_rgb(self._draw(frame, image)), frame / LABEL_RATE)

    def _draw(self, frame: int, image: np.ndarray) -> np.ndarray:
        zoom = -(-_MIN_WIDTH_PX // image.shape[1])
        canvas = cv2.resize(image, None, fx=zoom, fy=zoom)
        height, width = canvas.shape[:2]
        pen, people = max(1, round(width / 960)), self.people.at(frame)
        for box, number in zip(people.boxes * zoom, people.track, strict=True):
            for turn in (-width, 0, width):
                left, top, right, bottom = np.rint(box + np.array([turn, 0, turn, 0])).astype(int).tolist()
                cv2.rectangle(canvas, (left, top), (right, bottom), BOX_COLOUR, pen)
                _write(canvas, str(number), (left, top - 4 * pen), BOX_COLOUR, pen)
        x, y = vectors_to_pixels(people.directions, width=width, height=height)
        for at in zip(*np.nonzero(people.confidence >= _MIN_CONFIDENCE), strict=True):
            _circle(canvas, x[at], y[at], 3 * pen, PART_COLOURS[at[1]], cv2.FILLED)
        if self.labels is not None:
            active = self.labels[self.labels.frame == frame]
            for line, index in enumerate(active.class_index[~active.has_direction()], 2):
                _write(canvas, self.classes[index], (8 * pen, 18 * pen * line), LABEL_COLOUR, pen)
            active = active[active.has_direction()]
            vectors = to_vectors(
                (active.azimuth_deg - self.yaw_offset_deg + 180) % 360 - 180, active.elevation_deg
            )
            x, y = vectors_to_pixels(vectors, width=width, height=height)
            for row, index in enumerate(active.class_index):
                _circle(canvas, x[row], y[row], 12 * pen, LABEL_COLOUR, 2 * pen)
                place = (min(round(x[row]) + 16 * pen, width - 120 * pen), round(y[row]) - 14 * pen)
                _write(canvas, self.classes[index], place, LABEL_COLOUR, pen)
        _write(canvas, f"{frame / LABEL_RATE:.1f} s", (8 * pen, 18 * pen), (255, 255, 255), pen)
        return canvas


def _circle(canvas: np.ndarray, x: float, y: float, radius: int, colour: Sequence[int], pen: int) -> None:
    for turn in (-canvas.shape[1], 0, canvas.shape[1]):
        cv2.circle(canvas, (int(x) + turn, int(y)), radius, colour, pen, cv2.LINE_AA)


def _write(canvas: np.ndarray, text: str, at: tuple[int, int], colour: Sequence[int], pen: int) -> None:
    for place, ink in (((at[0] + pen, at[1] + pen), (0, 0, 0)), (at, colour)):
        cv2.putText(canvas, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.5 * pen, ink, pen, cv2.LINE_AA)


def read_overlay(video: Path, keypoints: Path) -> Overlay:
    """The people of a keypoints file, at the time offset that it was made with."""
    people, made = read_people(keypoints)
    if (made["width_px"], made["height_px"]) != video_size(video):
        raise SeldflowError(f"{keypoints}: was made from a video of another size than {video}.")
    return Overlay(video, people, float(made["time_offset_s"]))


def draw_frame(video: Path, keypoints: Path, frame: int | None = None) -> np.ndarray:
    """One RGB image (height, width, 3) with boxes and keypoints; by default a frame with the most people."""
    overlay = read_overlay(video, keypoints)
    return overlay.picture(overlay.busiest_frame() if frame is None else frame)
