"""Filters from any microphone array to FOA, by regularised least squares, and the band in which they hold."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np
from scipy import fft

from seldflow.spatial.arrays import MicrophoneArray
from seldflow.spatial.channels import FOA_AXES, SPEED_OF_SOUND_M_S, foa_gains, foa_to_xyz
from seldflow.spatial.directions import angle_between_deg
from seldflow.spatial.quadrature import sphere_quadrature

TOLERANCE_DEG = 3.0
TOLERANCE_DB = 3.0
_MARGIN = 0.9
"""On the tolerance in degrees, for the directions between those that are tried."""
_NOISE_GAINS_DB = (20.0, 30.0, 40.0)
_MOST_BOOST = 4.0
_FILTER_S = 0.03
_FREQUENCIES_AT_ONCE = 32
_STEP_SHARE, _STEPS_PER_TURN = 0.08, 16


@dataclass(frozen=True)
class Encoder:
    array: MicrophoneArray
    sample_rate: int
    noise_gain_db: float = _NOISE_GAINS_DB[0]
    """The most by which the fit raises the microphones' own noise."""

    @property
    def n_taps(self) -> int:
        return 1 << int(_FILTER_S * self.sample_rate).bit_length()

    @cached_property
    def filters(self) -> np.ndarray:
        """Impulse responses (tap, microphone, FOA channel), which are late by half their length."""
        fits = [_least_squares(*waves, self.noise_gain_db) for waves in self._plane_waves()]
        gains, covariances, matches = (np.concatenate(part) for part in zip(*fits, strict=True))
        gains = gains @ _corrections(covariances, matches, self.array.span)
        gains = np.apply_along_axis(partial(np.interp, np.arange(self._bins[-1] + 1), self._bins), 0, gains)
        window = np.sin(np.pi * np.arange(self.n_taps) / self.n_taps) ** 2
        return fft.fftshift(fft.irfft(gains, axis=0), axes=0) * window[:, None, None]

    @cached_property
    def band_hz(self) -> tuple[float, float] | None:
        """The band of the most octaves in which a plane wave from anywhere keeps its direction and level."""
        gains = fft.rfft(fft.ifftshift(self.filters, axes=0), axis=0)[self._bins]
        pieces = np.split(gains, range(_FREQUENCIES_AT_ONCE, len(gains), _FREQUENCIES_AT_ONCE))
        holds = np.concatenate(
            [
                _holds(heard @ piece, directions, self.array.span)
                for piece, (heard, directions, _) in zip(pieces, self._plane_waves(), strict=True)
            ]
        )
        holds[[0, -1]] = False
        edges = np.flatnonzero(np.diff(holds))
        runs = [(start + 1, end) for start, end in edges.reshape(-1, 2) if end > start + 1]
        if not runs:
            return None
        first, last = max(runs, key=lambda run: run[1] / run[0])
        return float(self._frequencies_hz[first]), float(self._frequencies_hz[last])

    def describe(self) -> str:
        """Where the result holds, and what the array cannot give."""
        tolerances = f"within {TOLERANCE_DEG:g} degrees and {TOLERANCE_DB:g} dB"
        if self.band_hz:
            low_hz, high_hz = np.ceil(self.band_hz[0]), np.floor(self.band_hz[1])
            band = f"From {low_hz:.0f} Hz to {high_hz:.0f} Hz, the FOA of a plane wave is {tolerances}."
        else:
            band = f"In no band is the FOA of this array {tolerances}. Use mic-gcc features for it."
        noise = f"The microphones' own noise rises by up to about {self.noise_gain_db:g} dB."
        if self.noise_gain_db == _NOISE_GAINS_DB[0]:
            noise = ""
        return " ".join(filter(None, [band, noise, _what_is_lacking(self.array.span)]))

    @property
    def octaves(self) -> float:
        return float(np.log2(self.band_hz[1] / self.band_hz[0])) if self.band_hz else 0.0

    @cached_property
    def _bins(self) -> np.ndarray:
        """Those at which it is fitted. Gains change slowly with the octave, and with the array's phases."""
        phase_step_hz = SPEED_OF_SOUND_M_S / max(self.array.aperture_m, 0.01) / _STEPS_PER_TURN
        longest_step = phase_step_hz * self.n_taps / self.sample_rate
        bins = [0]
        while bins[-1] < self.n_taps // 2:
            bins.append(bins[-1] + max(1, int(min(bins[-1] * _STEP_SHARE, longest_step))))
        return np.minimum(bins, self.n_taps // 2)

    @property
    def _frequencies_hz(self) -> np.ndarray:
        return self._bins * self.sample_rate / self.n_taps

    def _plane_waves(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Responses (frequency, direction, microphone) in pieces, with the directions and their weights."""
        directions, weights = sphere_quadrature(20)
        for start in range(0, len(self._frequencies_hz), _FREQUENCIES_AT_ONCE):
            heard = self.array.response(
                directions, self._frequencies_hz[start : start + _FREQUENCIES_AT_ONCE]
            )
            yield np.ascontiguousarray(heard.transpose(2, 0, 1)), directions, weights


@lru_cache(maxsize=8)
def encoder_for(array: MicrophoneArray, sample_rate: int) -> Encoder:
    """The one with the least noise that holds for an octave. A thin or uneven array needs more gain."""
    encoders = [Encoder(array, sample_rate, gain_db) for gain_db in _NOISE_GAINS_DB]
    for encoder in encoders:
        if encoder.octaves >= 1:
            return encoder
    return max(encoders, key=lambda encoder: encoder.octaves)


def _what_is_lacking(span: np.ndarray) -> str:
    if len(span) == 3:
        return ""
    sensed = np.linalg.norm(span, axis=0)
    silent = " and ".join(name for name, share in zip("XYZ", sensed, strict=True) if share < 1e-3)
    if len(span) == 1:
        lack = "The array is a line: it gives only the angle to its axis, and cannot tell front from back."
    elif silent == "Z":
        lack = "The array is flat: it gives the azimuth, and cannot tell up from down."
    else:
        lack = "The array is flat: it cannot tell one side of its plane from the other."
    return f"{lack} There is no sound in {silent}." if silent else lack


def _least_squares(
    heard: np.ndarray, directions: np.ndarray, weights: np.ndarray, noise_gain_db: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gains (frequency, microphone, 4). Then, for a diffuse field, the covariance (frequency, 4, 4) of their
    output with itself and with ideal FOA."""
    weighted = heard.conj().mT * weights
    covariance, wanted = weighted @ heard, weighted @ foa_gains(directions)
    # Tikhonov's term r keeps the gain of any mode under 1 / (2 sqrt(r)).
    ridge = 10 ** (-noise_gain_db / 10) / 4 * np.eye(heard.shape[2])
    gains = np.linalg.solve(covariance + ridge, wanted)
    return gains, gains.conj().mT @ covariance @ gains, wanted.conj().mT @ gains


def _corrections(covariances: np.ndarray, matches: np.ndarray, span: np.ndarray) -> np.ndarray:
    """Matrices (frequency, 4, 4) to follow the fit.

    Below the frequency where it is best, the limit on noise weakens the dipole along an array's short axis
    first, which would turn directions. So the others are weakened as much. Above, the fit fades as the
    array aliases, and the sound would be dull. So a diffuse field gets its power back.
    """
    axes = span[:, FOA_AXES]
    strengths, modes = np.linalg.eigh(axes @ matches[:, 1:, 1:].real @ axes.T)
    strengths = np.maximum(strengths, 1e-12)
    best = strengths[:, 0].argmax()
    evening = strengths[:, :1] / strengths
    evening[best:] = 1
    powers = np.diagonal(covariances, axis1=1, axis2=2).real
    pressure_boost, dipole_boost = (
        np.maximum(share, _MOST_BOOST**-2) ** -0.5
        for share in (powers[:, 0], powers[:, 1:].sum(axis=1) * 3 / len(span))
    )
    dipole_boost[:best] = dipole_boost[best]
    corrections = np.zeros(matches.shape)
    corrections[:, 0, 0] = pressure_boost
    dipole_gains = evening * dipole_boost[:, None]
    corrections[:, 1:, 1:] = axes.T @ (modes * dipole_gains[:, None]) @ modes.mT @ axes
    return corrections


def _holds(foa: np.ndarray, directions: np.ndarray, span: np.ndarray) -> np.ndarray:
    """For each frequency, whether the responses (frequency, direction, 4) are within the tolerances."""
    pressure = foa[..., :1]
    found = foa_to_xyz((foa[..., 1:] / pressure).real) @ span.T @ span
    wanted = directions @ span.T @ span
    clear = np.linalg.norm(wanted, axis=1) > 0.5  # from straight above, a flat array's azimuth means nothing
    if len(span) == 1:
        # A line gives the sine of the angle from broadside.
        off_deg = np.rad2deg(np.linalg.norm(found - wanted, axis=2))
    else:
        off_deg = angle_between_deg(found[:, clear], wanted[clear])
    dipoles = np.linalg.norm(found[:, clear], axis=2) / np.linalg.norm(wanted[clear], axis=1)
    levels = np.concatenate([np.abs(pressure[..., 0]), dipoles], axis=1)
    off_db = np.abs(20 * np.log10(np.maximum(levels, 1e-9)))
    return (off_deg.max(axis=1) <= _MARGIN * TOLERANCE_DEG) & (off_db.max(axis=1) <= TOLERANCE_DB)
