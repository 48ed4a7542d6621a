"""Boxes on a picture whose left and right edges meet. A box is left, top, right, bottom in pixels."""

from collections.abc import Sequence

import numpy as np

from seldflow.errors import SeldflowError
from seldflow.video.networks import Detector

_OVERLAP = 1 / 8
"""How much of the left side the detector sees again on the right: 45 degrees."""
_SAME_PERSON = 0.5
"""The overlap above which two boxes show one person, as in Faster R-CNN's own suppression."""


def wrap(offset: np.ndarray, width: int) -> np.ndarray:
    """Horizontal offsets, the short way round."""
    return (offset + width / 2) % width - width / 2


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:4]) / 2


def sizes(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., 2:4] - boxes[..., :2]


def nearest_copy(boxes: np.ndarray, x: np.ndarray | float, width: int) -> np.ndarray:
    """Boxes (..., 4) moved by whole turns, so that their centres lie nearest to `x`."""
    turns = np.rint((x - centres(boxes)[..., 0]) / width)
    return boxes + turns[..., None] * np.array([width, 0, width, 0])


def shared_area(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    extent = np.minimum(first[..., 2:4], second[..., 2:4]) - np.maximum(first[..., :2], second[..., :2])
    return np.maximum(extent, 0).prod(axis=-1)


def overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union of boxes that broadcast."""
    shared = shared_area(first, second)
    return shared / (sizes(first).prod(axis=-1) + sizes(second).prod(axis=-1) - shared)


def cut_out(image: np.ndarray, left: int, top: int, width: int, height: int) -> np.ndarray:
    """A region that may cross the seam. Beyond the poles, the first and last rows repeat."""
    if top >= 0 and top + height <= len(image):
        rows = image[top : top + height]
    else:
        rows = image.take(np.arange(top, top + height), axis=0, mode="clip")
    if left >= 0 and left + width <= image.shape[1]:
        return rows[:, left : left + width]
    return rows.take(np.arange(left, left + width), axis=1, mode="wrap")


def detect_around(detector: Detector, images: Sequence[np.ndarray], min_score: float) -> list[np.ndarray]:
    """Each panorama's people (n, 5), each once. Centres lie inside the picture, and edges may not."""
    width = images[0].shape[1]
    extra = round(width * _OVERLAP)
    results = detector.detect([np.concatenate([image, image[:, :extra]], axis=1) for image in images])
    arrays = [np.array(result, dtype=float) for result in results]
    if len(arrays) != len(images) or any(a.size and a.shape[1:] != (5,) for a in arrays):
        raise SeldflowError(f"{type(detector).__name__}.detect must return one array (people, 5) per image.")
    people = []
    for found in (array.reshape(-1, 5) for array in arrays):
        if not np.isfinite(found).all():
            raise SeldflowError("The detector returned NaN. Check its weights, or set `precision: float32`.")
        found = _merge_copies(found[(found[:, 4] >= min_score) & (sizes(found) >= 1).all(1)], width, extra)
        found[:, :4] = nearest_copy(found[:, :4], width / 2, width)
        people.append(_drop_repeats(found, width))
    return people


def _drop_repeats(found: np.ndarray, width: int) -> np.ndarray:
    """Detectors without non-maximum suppression, such as DETR, sometimes give one person two boxes."""
    if len(found) < 2:
        return found
    found = found[np.argsort(-found[:, 4], kind="stable")]
    boxes = found[:, None, :4]
    alike = overlap(boxes, nearest_copy(found[:, :4], centres(boxes)[..., 0], width)) > _SAME_PERSON
    return found[~np.triu(alike, 1).any(axis=0)]


def _merge_copies(found: np.ndarray, width: int, extra: int) -> np.ndarray:
    """Someone in the repeated strip is seen twice, and either view may be cut off by an edge."""
    slack = 0.005 * width
    keep = np.ones(len(found), dtype=bool)
    rights = np.flatnonzero(found[:, 2] > width)
    for left in np.flatnonzero(found[:, 0] < extra) if len(rights) else ():
        first = found[left, :4] + [width, 0, width, 0]
        seconds = found[rights, :4]
        first_cut, seconds_cut = first[0] < width + slack, seconds[:, 2] > width + extra - slack
        in_strip = ([width, -np.inf] * 2, [width + extra, np.inf] * 2)
        one, others = np.clip(first, *in_strip), np.clip(seconds, *in_strip)
        shared, alike = shared_area(one, others), overlap(one, others)
        # A sliver's box is unreliable, so for a cut view it is enough to lie mostly within the other.
        same = alike > _SAME_PERSON
        same |= first_cut & (shared > 0.6 * sizes(first).prod())
        same |= seconds_cut & (shared > 0.6 * sizes(seconds).prod(axis=1))
        if not (same := same & keep[rights]).any():
            continue
        best = int(np.where(same, alike, -1).argmax())
        right, second = rights[best], seconds[best]
        if first_cut and seconds_cut[best]:
            found[right, :4] = [*np.minimum(first, second)[:2], *np.maximum(first, second)[2:]]
        # The view that is farther from its edge has more of the person's surroundings.
        loser = right if not first_cut and first[0] - width > width + extra - second[2] else left
        found[[left, right], 4] = found[[left, right], 4].max()
        keep[loser] = False
    return found[keep]
