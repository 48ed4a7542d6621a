"""The counts behind the metrics, for one recording. They add up over recordings."""

import numpy as np

from seldflow.recordings.labels import Labels
from seldflow.scoring.matching import Cells, group, match
from seldflow.spatial.timing import LABEL_RATE

FIELDS = (
    "references",
    "hits",
    "misplaced",
    "false_alarms",
    "misses",
    "angle",
    "distance",
    "relative",
    "errors",
)
"""Rows of a counts array (field, class). `errors` (S + D + I) has no class, and stands under the first."""

MAX_ANGLE_DEG = 20
MAX_RELATIVE_DISTANCE = 1
EPSILON = np.finfo(float).eps


def count(predictions: Labels, references: Labels, n_classes: int, edition: str = "2023") -> np.ndarray:
    """2023 counts in segments of one second, and 2024 in frames and with distance."""
    span = LABEL_RATE if edition == "2023" else 1
    # Officially a recording is as long as its last labelled frame's index. The official scorers crash on a
    # reference with no rows; there, every prediction is a false alarm.
    length = references.frame.max() if len(references) else predictions.frame.max(initial=-1) + 1
    n_frames = -(-length // span) * span
    wanted, found = group(references, n_classes, n_frames), group(predictions, n_classes, n_frames)
    pairs = match(references, predictions, wanted, found)

    def to_segment(key: np.ndarray) -> np.ndarray:
        return key // (n_classes * span) * n_classes + key % n_classes

    def most_at_once(cells: Cells) -> np.ndarray:
        most = np.zeros(n_frames // span * n_classes, dtype=np.int64)
        np.maximum.at(most, to_segment(cells.key), cells.size)
        return most

    n_wanted, n_found = most_at_once(wanted), most_at_once(found)
    # A "track" is a reference's position among its frame's rows. Source numbers play no part.
    depth = wanted.size.max(initial=1)
    order = np.argsort(pairs.key, kind="stable")
    tracks, track_of = np.unique((to_segment(pairs.key) * depth + pairs.position)[order], return_inverse=True)
    angle = np.bincount(track_of, pairs.error_deg[order], len(tracks)) / np.bincount(
        track_of, None, len(tracks)
    )
    distance: np.ndarray = np.zeros(len(tracks))
    relative = distance
    if edition == "2024":
        true_m = references.distance_m[pairs.reference]
        off_m = np.abs(true_m - predictions.distance_m[pairs.prediction])
        distance = np.bincount(track_of, off_m[order], len(tracks))
        relative = np.bincount(track_of, (off_m / (true_m + EPSILON))[order], len(tracks))
    hit = (angle <= MAX_ANGLE_DEG) & ~(relative > MAX_RELATIVE_DISTANCE)

    def per_segment(weights: np.ndarray) -> np.ndarray:
        return np.bincount(tracks // depth, weights, len(n_wanted))

    hits, misplaced = per_segment(hit), per_segment(~hit)
    # Both sides active, but never in one frame: the official rule counts the predictions as misses.
    apart = (n_wanted > 0) & (n_found > 0) & (hits + misplaced == 0)
    false_alarms = np.where(apart, 0, np.maximum(n_found - n_wanted, 0))
    misses = np.where(apart, n_found, np.maximum(n_wanted - n_found, 0))
    rows = [n_wanted, hits, misplaced, false_alarms, misses, *map(per_segment, (angle, distance, relative))]
    table = np.array(rows, dtype=float).reshape(len(rows), -1, n_classes)
    errors = np.zeros((1, n_classes))
    errors[0, 0] = np.maximum((table[2] + table[3]).sum(axis=1), table[4].sum(axis=1)).sum()
    return np.concatenate([table.sum(axis=1), errors])
