"""Microphone arrays: their geometry, what they cannot tell apart, and how a plane wave reaches them."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from seldflow.config.arrays import ArrayChoice, geometry_of
from seldflow.spatial.channels import SPEED_OF_SOUND_M_S
from seldflow.spatial.swaps import FAMILIES, IDENTITY, Swap

Point = tuple[float, float, float]
_TOLERANCE = 0.02
"""Of the array's size: a geometry is typed to the millimetre, and built no better."""


@dataclass(frozen=True)
class MicrophoneArray:
    """`MicrophoneArray(**geometry.model_dump())` for the settings' ArrayGeometry."""

    microphones_m: tuple[Point, ...]
    baffle: str = "open"
    directivity: str = "omni"
    facing: tuple[Point, ...] | None = None

    @property
    def n_channels(self) -> int:
        return len(self.microphones_m)

    @cached_property
    def positions_m(self) -> np.ndarray:
        """(channel, 3), from the sphere's centre, or from the mean of an open array."""
        positions = np.array(self.microphones_m, float)
        return positions if self.baffle == "rigid" else positions - positions.mean(axis=0)

    @cached_property
    def axes(self) -> np.ndarray:
        """The unit vector (channel, 3) along which each cardioid points. Zeros for omnis."""
        axes = np.array(self.facing or self.positions_m, float) * (self.directivity == "cardioid")
        return axes / np.maximum(np.linalg.norm(axes, axis=1, keepdims=True), 1e-12)

    @cached_property
    def aperture_m(self) -> float:
        return float(np.linalg.norm(self.positions_m[:, None] - self.positions_m, axis=-1).max())

    @cached_property
    def _signature(self) -> np.ndarray:
        """(channel, 2, 3): each place in units of the array's size, and each axis."""
        return np.stack([self.positions_m / (self.aperture_m or 1), self.axes], axis=1)

    @cached_property
    def span(self) -> np.ndarray:
        """Orthonormal rows (1 to 3, 3) along which it senses direction: two if flat, one for a line."""
        vectors = self._signature.reshape(-1, 3)
        basis = np.linalg.svd(vectors)[2]
        return basis[np.abs(vectors @ basis.T).max(axis=0) > _TOLERANCE]

    def channel_order(self, matrix: np.ndarray) -> np.ndarray | None:
        """If `matrix` (3, 3) maps the array onto itself, the old channel that lands in each new place."""
        apart = np.abs(self._signature[:, None] - self._signature @ matrix.T).max(axis=(2, 3))
        order = apart.argmin(axis=1)
        return order if apart.min(axis=1).max() < _TOLERANCE and len(set(order)) == len(order) else None

    @cached_property
    def swaps(self) -> dict[Swap, np.ndarray]:
        """Those that map it onto itself, each with the old channel that lands in each new place."""
        return max(map(self._swaps_among, FAMILIES), key=len)

    def _swaps_among(self, family: tuple[Swap, ...]) -> dict[Swap, np.ndarray]:
        # Swaps that differ only in what the array cannot hear give the same audio. One stands for all.
        by_order: dict[tuple[int, ...], Swap] = {}
        for swap in (IDENTITY, *family):
            if (order := self.channel_order(swap.matrix)) is not None:
                by_order.setdefault(tuple(order), swap)
        return {swap: np.array(order) for order, swap in sorted(by_order.items(), key=lambda p: p[1].number)}

    def keeps_span(self, swap: Swap) -> bool:
        """Whether the swapped array is deaf along the same axes."""
        projection = self.span.T @ self.span
        return bool(np.abs(swap.matrix @ projection @ swap.matrix.T - projection).max() < _TOLERANCE)

    def response(self, directions: np.ndarray, frequencies_hz: np.ndarray) -> np.ndarray:
        """Complex gains (..., channel, frequency) for plane waves from unit vectors (..., 3).

        They are relative to the pressure at the centre with no array there. A microphone that the wave
        reaches early has a positive phase.
        """
        if self.baffle == "rigid":
            radius_m = float(np.linalg.norm(self.positions_m, axis=1).mean())
            cosines = np.clip(directions @ self.positions_m.T / radius_m, -1, 1)
            gains = sphere_response(cosines, frequencies_hz, radius_m)
        else:
            lead_s = directions @ self.positions_m.T / SPEED_OF_SOUND_M_S
            gains = np.exp(2j * np.pi * lead_s[..., None] * frequencies_hz)
        if self.directivity == "cardioid":
            gains = gains * (0.5 + 0.5 * directions @ self.axes.T)[..., None]
        return gains


@cache
def array_of(choice: ArrayChoice | None) -> MicrophoneArray | None:
    """None for an array that is unknown, or not declared."""
    geometry = geometry_of(choice)
    return MicrophoneArray(**geometry.model_dump()) if geometry else None


def channel_orders(choice: ArrayChoice, n_channels: int) -> dict[Swap, np.ndarray]:
    """`MicrophoneArray.swaps`. An array of unknown geometry has only the one that changes nothing."""
    array = array_of(choice)
    return array.swaps if array else {IDENTITY: np.arange(n_channels)}


def sphere_response(cosines: np.ndarray, frequencies_hz: np.ndarray, radius_m: float) -> np.ndarray:
    """Pressure (..., frequency) on a rigid sphere, by the cosine (...) of the angle to the source."""
    from scipy import special

    kr = 2 * np.pi * np.maximum(frequencies_hz, 1) * radius_m / SPEED_OF_SOUND_M_S
    terms = max(30, int(kr.max()) + 15)
    order = np.arange(terms + 1)[:, None]
    with np.errstate(all="ignore"):  # high orders overflow at low frequencies, where they add nothing
        slope = special.spherical_jn(order, kr, True) - 1j * special.spherical_yn(order, kr, True)
        modes = np.nan_to_num(1j ** (order - 1) * (2 * order + 1) / (kr**2 * slope))
    return np.polynomial.legendre.legvander(cosines, terms) @ modes
