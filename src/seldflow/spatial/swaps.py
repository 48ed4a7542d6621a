"""The eight symmetries of the tetrahedral array, behind audio channel and video pixel swapping.

Each is given by its azimuth map alone. Channel orders and pixel maps are derived from that, so
sound, picture and labels cannot disagree.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seldflow.spatial.channels import CAPSULES, FOA_AXES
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
        """A signed permutation (3, 3) that takes old (x, y, z) to new. Its transpose undoes it."""
        angle = np.deg2rad(self.rotation_deg)
        cos, sin = round(np.cos(angle)), round(np.sin(angle))
        mirror = self.azimuth_sign
        rows = [[cos, -sin * mirror, 0], [sin, cos * mirror, 0], [0, 0, self.elevation_sign]]
        return np.array(rows, dtype=np.float32)

    @cached_property
    def foa(self) -> tuple[np.ndarray, np.ndarray]:
        """The old channel (4,) that lands in each new place, and its sign (4,)."""
        mixing = np.eye(4, dtype=np.float32)
        mixing[1:, 1:] = self.matrix[np.ix_(FOA_AXES, FOA_AXES)]
        return np.abs(mixing).argmax(axis=1), mixing.sum(axis=1)

    @cached_property
    def mic(self) -> np.ndarray:
        """The old capsule (4,) that lands in each new place."""
        return (CAPSULES @ self.vectors(CAPSULES).T).argmax(axis=1)

    def vectors(self, vectors: np.ndarray) -> np.ndarray:
        """Transform directions (..., 3)."""
        return vectors @ self.matrix.T

    def angles(self, azimuth_deg: np.ndarray, elevation_deg: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Transform angles without rounding error, so that whole degrees stay whole."""
        azimuth = wrap_azimuth(self.azimuth_sign * azimuth_deg + self.rotation_deg)
        return azimuth, self.elevation_sign * elevation_deg

    def audio(self, audio: np.ndarray, audio_format: str) -> np.ndarray:
        """Swap float audio (samples, 4) in the format "foa" or "mic"."""
        if audio_format == "mic":
            return audio[:, self.mic]
        order, signs = self.foa
        return audio[:, order] * signs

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
IDENTITY = SWAPS[2]
