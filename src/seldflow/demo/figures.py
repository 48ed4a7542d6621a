"""360-degree video of drawn figures whose mouths lie at given directions."""

from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

from seldflow.demo.vision import PART_COLOURS, PART_OFFSETS, SHIRT, UNITS_PER_TURN
from seldflow.spatial.directions import vectors_to_pixels
from seldflow.spatial.timing import LABEL_RATE
from seldflow.video.encoding import frame_from_rgb, video_writer

_HEAD, _LIMB = (70, 45, 30), (45, 45, 55)
_SHIFT = 4  # OpenCV then takes coordinates in sixteenths of a pixel


def write_video(
    path: Path, mouths: np.ndarray, *, seed: int, width: int = 480, fps: int | Fraction = LABEL_RATE
) -> None:
    """Draw one figure per direction of `mouths` (frames at 10/s, people, 3). NaN means absent."""
    room = _room(np.random.default_rng(seed), width)
    places = np.stack(vectors_to_pixels(mouths, width=width, height=len(room)), axis=-1)
    with video_writer(path, fps, preset="ultrafast") as write:
        drawn, frame = None, frame_from_rgb(room)
        for index in range(round(len(mouths) * fps / LABEL_RATE)):
            now = places[min(int((index + 0.5) * LABEL_RATE / fps), len(mouths) - 1)]
            if now.tobytes() != drawn:
                drawn, frame = now.tobytes(), frame_from_rgb(_draw(room, now[np.isfinite(now).all(axis=1)]))
            write(frame, float(index / fps))


def _room(rng: np.random.Generator, width: int) -> np.ndarray:
    """Dull walls, a floor and some panels."""
    height = width // 4 * 2
    image = np.empty((height, width, 3), np.uint8)
    image[:], image[height * 3 // 5 :] = rng.integers(125, 150, 3), rng.integers(95, 115, 3)
    for left in rng.integers(0, width, 6):
        image[height // 3 : height // 2, left : left + width // 14] = rng.integers(105, 135, 3)
    return image


def _draw(room: np.ndarray, mouths: np.ndarray) -> np.ndarray:
    image, width = room.copy(), room.shape[1]
    unit = width / UNITS_PER_TURN
    copies = [
        (x + turn, y)
        for x, y in mouths.tolist()
        for turn in (-width, 0, width)
        if -20 * unit < x + turn < width + 20 * unit
    ]
    # The five parts, then the shoulders and the hips. OpenCV has pixel centres on whole numbers.
    joints = np.array([*PART_OFFSETS, (0, 11), (0, 26)]) * unit - 0.5
    figures = np.rint((np.reshape(copies, (-1, 1, 2)) + joints) * 2**_SHIFT).astype(int).tolist()
    dot = round(unit * 2**_SHIFT)
    for mouth, *limbs, shoulders, hips in figures:
        for root, end in zip((shoulders, shoulders, hips, hips), limbs, strict=True):
            cv2.line(image, root, end, _LIMB, max(1, round(2 * unit)), cv2.LINE_8, _SHIFT)
        cv2.line(image, shoulders, hips, SHIRT, round(9 * unit), cv2.LINE_8, _SHIFT)
        cv2.circle(image, mouth, 7 * dot, _HEAD, cv2.FILLED, cv2.LINE_8, _SHIFT)
    # Mouths come last, so that nobody hides another's.
    for part in reversed(range(len(PART_COLOURS))):
        for figure in figures:
            cv2.circle(image, figure[part], 3 * dot, PART_COLOURS[part], cv2.FILLED, cv2.LINE_AA, _SHIFT)
    return image
