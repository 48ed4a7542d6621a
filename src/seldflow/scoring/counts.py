"""The counts behind the metrics, for one recording. They add up over recordings."""

import math

import numpy as np

from seldflow.recordings.labels import Labels
from seldflow.scoring.matching import MAX_ANGLE_DEG, group, match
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
    "located",
    "directed_rows",
    "undirected_rows",
)
"""Rows of a counts array (field, class). `errors` (S + D + I) has no class, and stands under the first.

`located` are the matches whose reference has a direction, and so those that make up `angle`. The last two
count the references' rows with a direction and without.
"""

MAX_RELATIVE_DISTANCE = 1
EPSILON = np.finfo(float).eps


def scored_frames(predictions: Labels, references: Labels) -> int:
    """Officially a recording is as long as its last labelled frame's index.

    The official scorers crash on a reference with no rows. Here, every prediction then is a false alarm.
    """
    return int(references.frame.max() if len(references) else predictions.frame.max(initial=-1) + 1)


def count(
    predictions: Labels, references: Labels, n_classes: int, edition: str = "2023", length: int | None = None
) -> np.ndarray:
    """2023 counts in segments of one second, and 2024 in frames and with distance.

    `length` is the `scored_frames` of the whole recording, where the rows are only a part of it.
    """
    span = LABEL_RATE if edition == "2023" else 1
    length = scored_frames(predictions, references) if length is None else length
    n_frames = math.ceil(length / span) * span
    wanted, found = group(references, n_classes, n_frames), group(predictions, n_classes, n_frames)
    pairs = match(references, predictions, wanted, found, by_distance=edition == "2024")

    # A slot is one class in one segment. Only those with a row exist, so memory follows the rows.
    keys = np.concatenate([wanted.key, found.key])
    slots, slot_of = np.unique(keys // (n_classes * span) * n_classes + keys % n_classes, return_inverse=True)
    wanted_slot, found_slot = slot_of[: len(wanted.key)], slot_of[len(wanted.key) :]
    n_wanted, n_found = np.zeros((2, len(slots)), dtype=np.int64)
    np.maximum.at(n_wanted, wanted_slot, wanted.size)
    np.maximum.at(n_found, found_slot, found.size)

    # A "track" is a reference's position among its frame's rows. Source numbers play no part.
    depth = wanted.size.max(initial=1)
    order = np.argsort(pairs.cell, kind="stable")
    tracks, track_of = np.unique(
        (wanted_slot[pairs.cell] * depth + pairs.position)[order], return_inverse=True
    )
    # A reference without a direction has no angle, and so is hit by whatever it is paired with.
    has_direction = references.has_direction()
    measured = has_direction[pairs.reference[order]]
    n_measured = np.bincount(track_of, measured, len(tracks))
    angle = np.bincount(track_of, pairs.error_deg[order] * measured, len(tracks)) / np.maximum(n_measured, 1)
    distance: np.ndarray = np.zeros(len(tracks))
    relative = distance
    if edition == "2024":
        true_m = references.distance_m[pairs.reference]
        off_m = np.abs(true_m - predictions.distance_m[pairs.prediction])
        distance = np.bincount(track_of, off_m[order], len(tracks))
        relative = np.bincount(track_of, (off_m / (true_m + EPSILON))[order], len(tracks))
    hit = (angle <= MAX_ANGLE_DEG) & ~(relative > MAX_RELATIVE_DISTANCE)

    def per_slot(weights: np.ndarray) -> np.ndarray:
        return np.bincount(tracks // depth, weights, len(slots))

    hits, misplaced = per_slot(hit), per_slot(~hit)
    # Both sides active, but never in one frame: the official rule counts the predictions as misses.
    apart = (n_wanted > 0) & (n_found > 0) & (hits + misplaced == 0)
    false_alarms = np.where(apart, 0, np.maximum(n_found - n_wanted, 0))
    misses = np.where(apart, n_found, np.maximum(n_wanted - n_found, 0))
    rows = [n_wanted, hits, misplaced, false_alarms, misses, *map(per_slot, (angle, distance, relative))]

    segment, class_index = np.divmod(slots, n_classes)
    table = [np.bincount(class_index, row, n_classes) for row in rows]
    starts = np.flatnonzero(np.diff(segment, prepend=-1))
    too_many, too_few = (np.add.reduceat(row, starts) for row in (misplaced + false_alarms, misses))
    errors = np.zeros(n_classes)
    errors[0] = np.maximum(too_many, too_few).sum()
    located = np.bincount(class_index, per_slot(n_measured > 0), n_classes)
    scored = references.frame < n_frames
    by_kind = [
        np.bincount(references.class_index, scored & kind, n_classes)
        for kind in (has_direction, ~has_direction)
    ]
    return np.array([*table, errors, located, *by_kind], dtype=float)
