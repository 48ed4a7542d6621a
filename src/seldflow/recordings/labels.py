"""Labels and predictions: one row per active source and 100 ms frame."""

from dataclasses import dataclass, fields, replace

import numpy as np

from seldflow.spatial.directions import to_angles, to_vectors
from seldflow.spatial.folding import fold
from seldflow.spatial.swaps import Swap


@dataclass(frozen=True)
class Labels:
    """Columns of equal length. Row order within a frame affects the official score, so it is kept."""

    frame: np.ndarray
    class_index: np.ndarray
    source: np.ndarray
    azimuth_deg: np.ndarray
    elevation_deg: np.ndarray
    """Both are NaN for an event without a direction."""
    distance_m: np.ndarray
    """NaN where unknown."""

    @classmethod
    def from_vectors(
        cls,
        frame: np.ndarray,
        class_index: np.ndarray,
        vectors: np.ndarray,
        *,
        source: np.ndarray | None = None,
        distance_m: np.ndarray | None = None,
    ) -> "Labels":
        """From directions (rows, 3) of any length."""
        return cls(
            np.asarray(frame, dtype=np.int64),
            np.asarray(class_index, dtype=np.int64),
            np.zeros(len(frame), np.int64) if source is None else np.asarray(source, dtype=np.int64),
            *to_angles(np.asarray(vectors, dtype=float).reshape(-1, 3)),
            np.full(len(frame), np.nan) if distance_m is None else np.asarray(distance_m, dtype=float),
        )

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: np.ndarray | slice) -> "Labels":
        return Labels(**{name: column[rows] for name, column in self.columns().items()})

    def columns(self) -> dict[str, np.ndarray]:
        return {column.name: getattr(self, column.name) for column in fields(self)}

    def vectors(self) -> np.ndarray:
        """Unit vectors (rows, 3)."""
        return to_vectors(self.azimuth_deg, self.elevation_deg)

    def has_direction(self) -> np.ndarray:
        return ~np.isnan(self.azimuth_deg)

    def rank_in_frame(self) -> np.ndarray:
        """For each row, how many earlier rows share its frame and class."""
        order = np.lexsort((self.class_index, self.frame))
        first = np.ones(len(self), dtype=bool)
        first[1:] = (np.diff(self.frame[order]) != 0) | (np.diff(self.class_index[order]) != 0)
        position = np.arange(len(self))
        rank = np.empty(len(self), dtype=np.int64)
        rank[order] = position - np.maximum.accumulate(np.where(first, position, 0))
        return rank

    def folded(self, span: np.ndarray | None) -> "Labels":
        """As an array with this span hears them. See `spatial.folding.fold`."""
        if span is None or len(span) == 3:
            return self
        azimuth, elevation = to_angles(fold(self.vectors(), span))
        return replace(self, azimuth_deg=azimuth, elevation_deg=elevation)

    def swapped(self, swap: Swap) -> "Labels":
        azimuth, elevation = swap.angles(self.azimuth_deg, self.elevation_deg)
        return replace(self, azimuth_deg=azimuth, elevation_deg=elevation)
