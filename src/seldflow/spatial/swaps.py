"""The turns and mirrorings behind audio channel and video pixel swapping.

Each is given by its azimuth map alone. Channel orders and pixel maps are derived from that, so
sound, picture and labels cannot disagree.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seldflow.spatial.channels import FOA_AXES
from seldflow.spatial.directions import wrap_azimuth


@dataclass(frozen=True)
class Swap:
    """azimuth' = azimuth_sign * azimuth + rotation_deg, and elevation' = elevation_sign * elevation."""

    number: int
    azimuth_sign: int
    rotation_deg: int
    elevation_sign: int

    @cached_property
    def matrix(self) -> np.ndarray:
        """The orthogonal matrix (3, 3) that takes old (x, y, z) to new. Its transpose undoes it."""
        angle = np.deg2rad(self.rotation_deg)
        cos, sin = np.cos(angle), np.sin(angle)
        if self.rotation_deg % 90 == 0:
            cos, sin = round(cos), round(sin)
        mirror = self.azimuth_sign
        rows = [[cos, -sin * mirror, 0], [sin, cos * mirror, 0], [0, 0, self.elevation_sign]]
        return np.array(rows, dtype=np.float32)

    @cached_property
    def _foa_mixing(self) -> np.ndarray:
        mixing = np.eye(4, dtype=np.float32)
        mixing[1:, 1:] = self.matrix[np.ix_(FOA_AXES, FOA_AXES)]
        return mixing

    @cached_property
    def foa(self) -> tuple[np.ndarray, np.ndarray]:
        """The old channel (4,) that lands in each new place, and its sign (4,). For quarter turns."""
        return np.abs(self._foa_mixing).argmax(axis=1), self._foa_mixing.sum(axis=1)

    def vectors(self, vectors: np.ndarray) -> np.ndarray:
        """Transform directions (..., 3)."""
        return vectors @ self.matrix.T

    def angles(self, azimuth_deg: np.ndarray, elevation_deg: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Transform angles without rounding error, so that whole degrees stay whole."""
        azimuth = wrap_azimuth(self.azimuth_sign * azimuth_deg + self.rotation_deg)
        return azimuth, self.elevation_sign * elevation_deg

    def foa_audio(self, audio: np.ndarray) -> np.ndarray:
        """Swap float audio (samples, 4)."""
        return audio @ self._foa_mixing.T

    def columns(self, width: int) -> np.ndarray:
        """The old column (width,) shown in each new column of a panorama. Exact if 4 divides `width`."""
        new_azimuth = 180 - 360 * (np.arange(width) + 0.5) / width
        old_azimuth = self.azimuth_sign * (new_azimuth - self.rotation_deg)
        return np.floor((180 - old_azimuth) * width / 360 + 0.25).astype(np.intp) % width

    def rows(self, height: int) -> np.ndarray:
        """The old row (height,) shown in each new row of a panorama."""
        return np.arange(height)[:: self.elevation_sign]


SWAPS = (
    Swap(1, +1, -90, -1),
    Swap(2, -1, -90, +1),
    Swap(3, +1, 0, +1),
    Swap(4, -1, 0, -1),
    Swap(5, +1, 90, -1),
    Swap(6, -1, 90, +1),
    Swap(7, +1, 180, +1),
    Swap(8, -1, 180, -1),
)
"""Those that FOA and the tetrahedron share."""
IDENTITY = SWAPS[2]


def _further_swaps() -> Iterator[tuple[int, int, int]]:
    for swap in SWAPS:
        yield swap.azimuth_sign, swap.rotation_deg, -swap.elevation_sign
    for elevation_sign in (+1, -1):
        for azimuth_sign in (+1, -1):
            for rotation_deg in (60, 120, -120, -60):
                yield azimuth_sign, rotation_deg, elevation_sign


_ALL = (*SWAPS, *(Swap(number, *maps) for number, maps in enumerate(_further_swaps(), len(SWAPS) + 1)))
FAMILIES = tuple(tuple(swap for swap in _ALL if swap.rotation_deg % step == 0) for step in (90, 60))
"""The symmetries of an upright square prism, and of a hexagonal one. An array's swaps come from one."""
