"""From a pose network's points to the mouth, hands and feet."""

from collections.abc import Sequence

import numpy as np

from seldflow.errors import SeldflowError
from seldflow.spatial.directions import pixels_to_vectors, vectors_to_pixels
from seldflow.video.networks import Pose
from seldflow.video.panorama import centres, nearest_copy, sizes, wrap
from seldflow.video.people import PARTS
from seldflow.video.pictures import Picture

_BY_COUNT: dict[int, Sequence[Sequence[int]]] = {
    5: ([0], [1], [2], [3], [4]),
    17: ([0], [9], [10], [15], [16]),  # COCO has no mouth, so the nose stands in
    133: (range(71, 91), range(91, 112), range(112, 133), range(17, 20), range(20, 23)),
}
_STAND_INS = (
    ({"mouth"}, {"nose"}, {"head_top", "top_head", "neck", "upper_neck", "head"}),
    *(({f"{side}_hand"}, {f"{side}_wrist"}) for side in ("left", "right")),
    *(({f"{side}_foot"}, {f"{side}_ankle"}) for side in ("left", "right")),
)
"""For each part, the names of the points that can serve for it, best first."""
_REACH = 0.85
"""How far from a box's centre a network's crop can extend, in lengths of the box's longer side."""


def part_indices(points: int, names: Sequence[str] = ()) -> Sequence[Sequence[int]]:
    """For each of the five parts, the points that make it up."""
    if points == 133 or (points in _BY_COUNT and not names):
        return _BY_COUNT[points]
    groups = []
    for choices in _STAND_INS:
        found = ([index for index, name in enumerate(names) if name.lower() in wanted] for wanted in choices)
        groups.append(next(filter(None, found), []))
    if not groups[0]:
        raise SeldflowError(
            f"The pose network gives {points} points, and none is known as a mouth, nose or head. Use one "
            "with 5, 17 or 133 points, or give it a `names` attribute."
        )
    return groups


def reduce_points(points: np.ndarray, names: Sequence[str] = (), *, width: int, height: int) -> np.ndarray:
    """Points (n, points, 3) of x, y and confidence as parts (n, 5, 3), averaged on the sphere."""
    members = np.zeros((len(PARTS), points.shape[1]))
    for part, indices in enumerate(part_indices(points.shape[1], names)):
        members[part, list(indices)] = 1 / max(len(indices), 1)
    confidence = np.clip(points[..., 2], 0, 1)
    vectors = pixels_to_vectors(points[..., 0], points[..., 1].clip(0, height), width=width, height=height)
    x, y = vectors_to_pixels(members @ (vectors * (confidence[..., None] + 1e-9)), width=width, height=height)
    return np.stack([x, y, confidence @ members.T], axis=-1)


def find_parts(pose: Pose, pictures: Sequence[Picture], boxes: np.ndarray) -> np.ndarray:
    """The parts (n, 5, 3) in one box (n, 4) per picture. Their x lies on the box's side of the seam."""
    height, width = pictures[0].rgb.shape[:2]
    middle = centres(boxes)[:, 0]
    from_seam = np.abs(wrap(middle, width))
    turned = from_seam < np.minimum(_REACH * sizes(boxes).max(axis=1), width / 4)
    turn = np.where(turned, width // 2, 0)[:, None]
    images = [picture.turned if it else picture.rgb for picture, it in zip(pictures, turned, strict=True)]
    points = np.array(
        pose.estimate(images, nearest_copy(boxes + turn * [1, 0, 1, 0], width / 2, width)), float
    )
    if points.ndim != 3 or points.shape[::2] != (len(boxes), 3):
        raise SeldflowError(f"{type(pose).__name__}.estimate must return an array (boxes, points, 3).")
    if not np.isfinite(points).all():
        raise SeldflowError("The pose network returned NaN. Check its weights, or set `precision: float32`.")
    points[..., 0] -= turn
    parts = reduce_points(points, getattr(pose, "names", ()), width=width, height=height)
    parts[..., 0] = middle[:, None] + wrap(parts[..., 0] - middle[:, None], width)
    return parts
