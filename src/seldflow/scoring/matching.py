"""Pairing references with predictions in each frame and class, as the official scorers do."""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from seldflow.recordings.labels import Labels

_TIE_DEG = 1e-9
_ROUNDING_DEG = 2e-6  # what the arc cosine makes of two equal directions
_SAME_DEG = 1e-3  # above the error of a direction that was written with six decimals
_MAX_ENUMERATED = 4
MAX_ANGLE_DEG = 20
NO_MATCH_DEG = 180.0


class Cells(NamedTuple):
    """Rows grouped by frame and class. Within a cell they keep their order in the file."""

    key: np.ndarray  # frame * n_classes + class, ascending
    start: np.ndarray  # where each cell begins in `rows`
    size: np.ndarray
    rows: np.ndarray


class Matches(NamedTuple):
    cell: np.ndarray  # among the references' cells
    position: np.ndarray  # of the reference within its cell
    reference: np.ndarray  # row numbers
    prediction: np.ndarray
    error_deg: np.ndarray  # meaningless for a reference without a direction


def group(labels: Labels, n_classes: int, n_frames: int) -> Cells:
    """The cells of the frames below `n_frames`."""
    keys = labels.frame * n_classes + labels.class_index
    rows = np.argsort(keys, kind="stable")
    keys = keys[rows]
    keys = keys[: np.searchsorted(keys, n_frames * n_classes)]
    start = np.flatnonzero(np.diff(keys, prepend=-1))
    return Cells(keys[start], start, np.diff(start, append=len(keys)), rows)


def _errors_deg(references: Labels, predictions: Labels, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    # The operations and their order are the official scorer's: an error of exactly 20 degrees must round
    # to the same side of the threshold.
    azimuth1, elevation1 = (a[rows] * np.pi / 180 for a in (references.azimuth_deg, references.elevation_deg))
    azimuth2, elevation2 = (
        a[columns] * np.pi / 180 for a in (predictions.azimuth_deg, predictions.elevation_deg)
    )
    across = np.cos(elevation1) * np.cos(elevation2) * np.cos(np.abs(azimuth1 - azimuth2))
    return np.arccos(np.clip(np.sin(elevation1) * np.sin(elevation2) + across, -1, 1)) * 180 / np.pi


def _price_undirected(costs: np.ndarray, is_directed: np.ndarray) -> np.ndarray:
    """Costs (cell, reference, prediction) for the NaNs. `is_directed` (cell, reference) is of references.

    A reference without a direction takes any prediction that is no hit for one with a direction. A prediction
    without one is as far from a direction as can be.
    """
    return np.where(is_directed[:, :, None], np.nan_to_num(costs, nan=NO_MATCH_DEG), MAX_ANGLE_DEG)


def _assign(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cheapest pairing in each matrix of (cell, reference, prediction): two arrays (cell, pair)."""
    n_cells, n_rows, n_columns = costs.shape
    n_pairs = min(n_rows, n_columns)
    if n_pairs == 1:
        # SciPy takes the first of equal minima too.
        return np.divmod(costs.reshape(n_cells, -1).argmin(axis=1)[:, None], n_columns)
    rows, columns = np.empty((2, n_cells, n_pairs), dtype=np.intp)
    open_cells = np.arange(n_cells)
    if max(n_rows, n_columns) <= _MAX_ENUMERATED:
        long_side = np.array(list(permutations(range(max(n_rows, n_columns)), n_pairs)))
        short_side = np.broadcast_to(np.arange(n_pairs), long_side.shape)
        ways = (short_side, long_side) if n_rows <= n_columns else (long_side, short_side)
        totals = costs[:, *ways].sum(axis=2)
        rows, columns = (way[totals.argmin(axis=1)] for way in ways)
        lowest = np.partition(totals, 1, axis=1)
        open_cells = np.flatnonzero(lowest[:, 1] - lowest[:, 0] < _TIE_DEG)
    if len(open_cells):
        # Real labels do tie, and the official figure depends on how SciPy settles it.
        from scipy.optimize import linear_sum_assignment

        for cell in open_cells:
            rows[cell], columns[cell] = linear_sum_assignment(costs[cell])
    return rows, columns


def _settle_by_distance(costs: np.ndarray, off_m: np.ndarray) -> np.ndarray:
    """Costs (cell, reference, prediction) in which distance decides among sources of one direction.

    The official rule leaves that to the order of the rows, so exact predictions could be paired crosswise.
    """
    same = costs < _SAME_DEG
    all_exact = np.min(same.max(axis=1) & same.max(axis=2), axis=1)
    off_m = np.nan_to_num(off_m)
    return np.where(same & all_exact[:, None, None], _SAME_DEG * off_m / (1 + off_m), costs)


def match(
    references: Labels, predictions: Labels, wanted: Cells, found: Cells, *, by_distance: bool = False
) -> Matches:
    """The pairs of least total angle, in each cell that both sides have."""
    _, mine, theirs = np.intersect1d(wanted.key, found.key, assume_unique=True, return_indices=True)
    base = found.size.max(initial=0) + 1
    shapes = wanted.size[mine] * base + found.size[theirs]
    pieces = [Matches(*np.empty((4, 0), dtype=np.int64), np.empty(0))]  # type: ignore[call-arg]
    for shape in np.unique(shapes):
        cells = np.flatnonzero(shapes == shape)
        rows = wanted.rows[wanted.start[mine[cells], None] + np.arange(shape // base)]
        columns = found.rows[found.start[theirs[cells], None] + np.arange(shape % base)]
        costs = _errors_deg(references, predictions, rows[:, :, None], columns[:, None, :])
        if np.isnan(costs).any():
            costs = _price_undirected(costs, references.has_direction()[rows])
        if by_distance and rows.shape[1] == columns.shape[1] > 1:
            off_m = references.distance_m[rows[:, :, None]] - predictions.distance_m[columns[:, None, :]]
            row, column = _assign(_settle_by_distance(costs, np.abs(off_m)))
        else:
            row, column = _assign(costs)
        cell = np.arange(len(cells)).repeat(row.shape[1])
        row, column = row.ravel(), column.ravel()
        pieces.append(
            Matches(mine[cells][cell], row, rows[cell, row], columns[cell, column], costs[cell, row, column])
        )
    pairs = Matches(*map(np.concatenate, zip(*pieces, strict=True)))
    pairs.error_deg[pairs.error_deg < _ROUNDING_DEG] = 0
    return pairs
