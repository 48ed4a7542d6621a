"""From raw outputs (frame, track, class, value) to events."""

import numpy as np

from seldflow.config.inference import DEFAULT_THRESHOLD
from seldflow.recordings.labels import Labels
from seldflow.spatial.directions import angle_between_deg
from seldflow.spatial.folding import fold
from seldflow.spatial.output_parts import unpack

_PAIRS = ((0, 1), (1, 2), (2, 0))
_BLOCK_FRAMES = 2_000


def decode(
    outputs: np.ndarray,
    thresholds: float | np.ndarray = DEFAULT_THRESHOLD,
    unify_deg: float = 15,
    span: np.ndarray | None = None,
) -> Labels:
    """One row per track whose activity exceeds the threshold, which may be one per class.

    With the `span` of a flat array or a line, tracks are folded first, so that mirror images are one event.
    """
    starts = range(0, max(len(outputs), 1), _BLOCK_FRAMES)
    blocks = [
        _decode_block(outputs[n : n + _BLOCK_FRAMES], n, thresholds, unify_deg, span).columns()
        for n in starts
    ]
    return Labels(**{name: np.concatenate([block.pop(name) for block in blocks]) for name in list(blocks[0])})


def _decode_block(
    outputs: np.ndarray, start: int, thresholds: float | np.ndarray, unify_deg: float, span: np.ndarray | None
) -> Labels:
    active = unpack(outputs).activity > np.asarray(thresholds, np.float32)
    frame, class_index = np.nonzero(active.any(axis=1))
    values, active = outputs[frame, :, class_index].astype(float), active[frame, :, class_index]
    directions = unpack(values).direction
    directions[:] = fold(directions, span)
    if outputs.shape[1] > 1:
        _unify(values, active, unify_deg)
    cell, track = np.nonzero(active)
    rows = unpack(values[cell, track])
    return Labels.from_vectors(
        start + frame[cell], class_index[cell], rows.direction, distance_m=np.maximum(rows.distance_m, 0)
    )


def _unify(values: np.ndarray, active: np.ndarray, unify_deg: float) -> None:
    """The official rule, in place: one similar pair is averaged; with more, all three tracks are."""
    directions = unpack(values).direction
    similar = np.array(
        [
            active[:, a] & active[:, b] & (angle_between_deg(directions[:, a], directions[:, b]) < unify_deg)
            for a, b in _PAIRS
        ]
    )
    count = similar.sum(axis=0)
    for (kept, merged), flags in zip(_PAIRS, similar, strict=True):
        cells = flags & (count == 1)
        values[cells, kept] = (values[cells, kept] + values[cells, merged]) / 2
        active[cells, merged] = False
    values[count > 1, 0] = values[count > 1].mean(axis=1)
    active[count > 1, 1:] = False
