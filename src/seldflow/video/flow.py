"""Carrying a person's parts from one estimated pose to the next. Parts are (5, 3): x, y, confidence."""

from collections.abc import Sequence

import cv2
import numpy as np

from seldflow.video.panorama import centres, cut_out, sizes, wrap
from seldflow.video.pictures import Picture

_VISIBLE = 0.3
_MOUTH_TOLERANCE = 0.04
"""How far the flow may end from the next estimate of the mouth, in lengths of the box's longer side."""
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)


def shows_mouth(parts: np.ndarray) -> bool:
    return bool(parts[0, 2] >= _VISIBLE)


def interpolate(start: np.ndarray, end: np.ndarray, boxes: np.ndarray, width: int) -> np.ndarray:
    """Parts (frames, 5, 3) on straight lines, for the frames of `boxes` (frames, 4), both ends included."""
    start, change = start.copy(), end - start
    change[:, 0] = wrap(change[:, 0], width)
    # A part that is hidden at one end has no position there, so it moves with the box.
    moved = centres(boxes[-1]) - centres(boxes[0])
    moved[0] = wrap(moved[0], width)
    hidden_first, hidden_last = start[:, 2] < _VISIBLE, end[:, 2] < _VISIBLE
    start[hidden_first, :2] = end[hidden_first, :2] - moved
    change[hidden_first | hidden_last, :2] = moved
    return start + np.linspace(0, 1, len(boxes))[:, None, None] * change


def follow(
    start: np.ndarray, end: np.ndarray, boxes: np.ndarray, pictures: Sequence[Picture], threshold: int
) -> np.ndarray | None:
    """Like `interpolate`, but along the optical flow. None if a part changed its look or got lost."""
    width, visible = pictures[0].width, (start[:, 2] >= _VISIBLE) & (end[:, 2] >= _VISIBLE)
    parts = interpolate(start, end, boxes, width)
    if not visible.any():
        return parts
    scale, side = pictures[0].grey.shape[1] / width, sizes(boxes[0]).max()
    window = int(np.clip(0.15 * side * scale, 7, 31))
    straight = parts[:, visible, :2] * scale
    # Flow runs in cut-outs that travel with the person, so it needs no large search and sees no seam.
    corners = np.floor(straight[0].min(axis=0) + (straight - straight[0]).mean(axis=1)) - 2 * window
    size = (np.ptp(straight[0], axis=0) + 4 * window).astype(int).tolist()
    first, *others = (
        cut_out(picture.grey, int(left), int(top), *size)
        for picture, (left, top) in zip(pictures, corners.tolist(), strict=True)
    )
    path = (straight - corners[:, None] - 0.5).astype(np.float32)
    origin, guess = path[0].copy(), path[0].copy()
    for index, image in enumerate(others, 1):
        # Always against the first frame, so that errors do not add up.
        guess, found, residual = cv2.calcOpticalFlowPyrLK(
            first,
            image,
            origin,
            guess,
            None,
            None,
            (window, window),
            1,
            _STOP,
            cv2.OPTFLOW_USE_INITIAL_FLOW,
            1e-6,
        )
        if not found.all() or residual.max() > threshold:
            return None
        path[index] = guess
    flowed = (path + corners[:, None] + 0.5) / scale
    missed = parts[-1, visible, :2] - flowed[-1]
    if visible[0] and np.hypot(*missed[0]) > _MOUTH_TOLERANCE * side:
        return None
    parts[:, visible, :2] = flowed + np.linspace(0, 1, len(boxes))[:, None, None] * missed
    return parts
