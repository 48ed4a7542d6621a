"""A detector and a pose finder for the demo's drawn figures. They go by colour, either way up."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

UNITS_PER_TURN = 480
PART_OFFSETS = ((0, 0), (12, 21), (-12, 21), (7, 42), (-7, 42))
"""From the mouth to each part of an upright figure, in units."""
PART_COLOURS = ((255, 255, 255), (250, 40, 40), (40, 240, 40), (250, 230, 30), (30, 220, 250))
SHIRT = (40, 50, 170)

_HALF_WIDTH, _ABOVE, _BELOW, _CHEST = 16, 8, 46, 17
_TOLERANCE = 60
_RANGES = [(tuple(c - _TOLERANCE for c in rgb), tuple(c + _TOLERANCE for c in rgb)) for rgb in PART_COLOURS]
_MAX_STRAY = 12
"""How far from its expected place a part is looked for, in units."""


def _spots(image: np.ndarray, part: int) -> list[tuple[float, float]]:
    """The centres of the patches of a part's colour, other than those that the image's sides cut."""
    outlines, _ = cv2.findContours(cv2.inRange(image, *_RANGES[part]), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    spots = []
    for outline in outlines:
        left, _, width, _ = cv2.boundingRect(outline)
        moments = cv2.moments(outline)
        if moments["m00"] > 1 and 0 < left < image.shape[1] - width:
            spots.append((moments["m10"] / moments["m00"] + 0.5, moments["m01"] / moments["m00"] + 0.5))
    return spots


def _downwards(image: np.ndarray, x: float, y: float, unit: float) -> int:
    """1 for an upright figure with its mouth here, and -1 for one on its head."""

    def has_shirt(sign: int) -> bool:
        pixel = image[min(max(int(y + sign * _CHEST * unit), 0), len(image) - 1), int(x)]
        return math.dist(pixel.tolist(), SHIRT) < _TOLERANCE

    return -1 if has_shirt(-1) and not has_shirt(1) else 1


def _unit(image: np.ndarray) -> float:
    """By the height, because a detector sees more than one turn."""
    return 2 * len(image) / UNITS_PER_TURN


class Detector:
    def detect(self, images: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [
            np.reshape([self._box(image, *mouth) for mouth in _spots(image, 0)], (-1, 5)) for image in images
        ]

    def _box(self, image: np.ndarray, x: float, y: float) -> list[float]:
        unit = _unit(image)
        sign = _downwards(image, x, y, unit)
        top, bottom = sorted([y - sign * _ABOVE * unit, y + sign * _BELOW * unit])
        return [x - _HALF_WIDTH * unit, top, x + _HALF_WIDTH * unit, bottom, 1.0]


class Pose:
    def estimate(self, images: Sequence[np.ndarray], boxes: np.ndarray) -> np.ndarray:
        return np.array([self._parts(image, *box) for image, box in zip(images, boxes.tolist(), strict=True)])

    def _parts(self, image: np.ndarray, left: float, top: float, right: float, bottom: float) -> np.ndarray:
        unit, parts = _unit(image), np.zeros((len(PART_COLOURS), 3))
        reach = _MAX_STRAY * unit
        x0, y0 = max(int(left - reach), 0), max(int(top - reach), 0)
        region = image[y0 : max(int(bottom + reach), y0 + 1), x0 : max(int(right + reach), x0 + 1)]

        def nearest(part: int, expected: list[tuple[float, float]]) -> None:
            spots = [(x + x0, y + y0) for x, y in _spots(region, part)]
            options = [(math.dist(spot, place), spot) for spot in spots for place in expected]
            if options and min(options)[0] < reach:
                parts[part] = (*min(options)[1], 1)

        middle = (left + right) / 2
        nearest(0, [(middle, top + _ABOVE * unit), (middle, bottom - _ABOVE * unit)])
        x, y, found = parts[0].tolist()
        if found:
            down = _downwards(image, x, y, unit) * unit
            for part, (dx, dy) in enumerate(PART_OFFSETS[1:], 1):
                nearest(part, [(x + side * dx * unit, y + dy * down) for side in (1, -1)])
        return parts
