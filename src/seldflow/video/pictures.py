"""A sampled frame with its reduced copies, and what changed between two frames."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from seldflow.video.panorama import cut_out

_FLOW_WIDTH_PX = 1000
_STRAY_SHARE = 2e-4
"""Of the picture. A person ten metres away covers about four times as much."""
_BOX_MARGIN = 0.1


@dataclass(eq=False)
class Picture:
    frame: int
    rgb: np.ndarray

    @property
    def width(self) -> int:
        return self.rgb.shape[1]

    @cached_property
    def _reduced(self) -> np.ndarray:
        image = self.rgb
        while image.shape[1] > _FLOW_WIDTH_PX:
            image = _halve(image)
        return image

    @cached_property
    def grey(self) -> np.ndarray:
        """For optical flow."""
        return cv2.cvtColor(self._reduced, cv2.COLOR_RGB2GRAY)

    @cached_property
    def small(self) -> np.ndarray:
        """For finding changes: averaging pixels removes most sensor noise."""
        return _halve(self._reduced)

    @cached_property
    def turned(self) -> np.ndarray:
        """Half a turn on, which puts the seam in the middle."""
        return np.roll(self.rgb, self.width // 2, axis=1)


def _halve(image: np.ndarray) -> np.ndarray:
    size = (max(image.shape[1] // 2, 1), max(image.shape[0] // 2, 1))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def _changed(before: np.ndarray, after: np.ndarray, threshold: int) -> np.ndarray:
    return cv2.bitwise_not(cv2.inRange(cv2.absdiff(before, after), (0, 0, 0), (threshold,) * 3))


def _region(picture: Picture, box: np.ndarray) -> tuple[int, int, int, int]:
    """A box with its margin, as left, top, width and height in the small picture."""
    scale = picture.small.shape[1] / picture.width
    left, top, right, bottom = (box * scale).tolist()
    across, down = _BOX_MARGIN * (right - left) + 1, _BOX_MARGIN * (bottom - top) + 1
    size = round(right - left + 2 * across), round(bottom - top + 2 * down)
    return round(left - across), round(top - down), *size


def changed_share(before: np.ndarray, picture: Picture, box: np.ndarray, threshold: int) -> float:
    """The share of a box in which `picture` differs from the small picture `before`."""
    region = _region(picture, box)
    mask = _changed(cut_out(before, *region), cut_out(picture.small, *region), threshold)
    return cv2.countNonZero(mask) / mask.size


def has_stray_motion(
    before: np.ndarray, picture: Picture, boxes: Iterable[np.ndarray], threshold: int
) -> bool:
    """Whether `picture` differs from the small picture `before` anywhere but in and around `boxes`."""
    mask = _changed(before, picture.small, threshold)
    allowed = _STRAY_SHARE * mask.size
    if cv2.countNonZero(mask) <= allowed:
        return False
    turn = mask.shape[1]
    for box in boxes:
        left, top, width, height = _region(picture, box)
        rows, left = slice(max(top, 0), max(top + height, 0)), left % turn
        mask[rows, left : left + width] = 0
        mask[rows, : max(left + width - turn, 0)] = 0
    # Erosion removes single pixels and the thin lines that compression leaves along edges.
    return cv2.countNonZero(cv2.erode(mask, np.ones((2, 2), np.uint8))) > allowed
