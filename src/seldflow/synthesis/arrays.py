"""How the FOA and MIC arrays hear plane waves and diffuse sound."""

from functools import cache

import numpy as np
from scipy import fft, special

from seldflow.spatial.channels import ARRAY_RADIUS_M, CAPSULES, SPEED_OF_SOUND_M_S, foa_gains
from seldflow.spatial.directions import angle_between_deg, to_vectors
from seldflow.spatial.timing import SAMPLE_RATE

PULSE_TAPS = 64
PULSE_CENTRE = 24
DELAY_STEPS = 8
"""Arrival times are rounded to this fraction of a sample."""
_SERIES_TERMS = 30
_DESIGN_SIZE = 256
_DIFFUSE_BANDS = 128
_AMBIENCE_SAMPLES = 1 << 18


def sphere_response(angles_deg: np.ndarray, frequencies_hz: np.ndarray) -> np.ndarray:
    """Pressure (..., frequencies) on a rigid sphere, at angles (...) from where a plane wave comes from.

    It is relative to the pressure at the centre with no sphere there.
    """
    order = np.arange(_SERIES_TERMS + 1)[:, None]
    kr = 2 * np.pi * np.maximum(frequencies_hz, 1) * ARRAY_RADIUS_M / SPEED_OF_SOUND_M_S
    slope = special.spherical_jn(order, kr, True) - 1j * special.spherical_yn(order, kr, True)
    modes = 1j ** (order - 1) * (2 * order + 1) / (kr**2 * slope)
    return np.polynomial.legendre.legvander(np.cos(np.deg2rad(angles_deg)), _SERIES_TERMS) @ modes


@cache
def _pulse_tables() -> tuple[np.ndarray, np.ndarray]:
    """Band-limited pulses: in free air (delay, taps), and on the sphere (whole degrees, delay, taps)."""
    frequencies = fft.rfftfreq(_DESIGN_SIZE, 1 / SAMPLE_RATE)
    delays = PULSE_CENTRE + np.arange(DELAY_STEPS)[:, None] / DELAY_STEPS
    # A fractional delay does not exist at the Nyquist frequency, and rings unless the band ends before it.
    roll_off = np.sin(np.pi / 2 * np.clip((SAMPLE_RATE / 2 - frequencies) / 1000, 0, 1)) ** 2
    shifts = roll_off * np.exp(-2j * np.pi * frequencies / SAMPLE_RATE * delays)
    taps = np.arange(PULSE_TAPS)
    window = np.sin(np.pi / 2 * np.clip(np.minimum(taps + 1, PULSE_TAPS - taps) / 12, 0, 1)) ** 2
    on_sphere = sphere_response(np.arange(181), frequencies)[:, None] * shifts
    free, sphere = (fft.irfft(spectra)[..., :PULSE_TAPS] * window for spectra in (shifts, on_sphere))
    return free.astype(np.float32), sphere.astype(np.float32)


def pulses(directions: np.ndarray, delay_steps: np.ndarray, audio_format: str) -> np.ndarray:
    """The responses (n, 4, PULSE_TAPS) to plane waves from unit vectors (n, 3), late by under a sample."""
    free, sphere = _pulse_tables()
    if audio_format == "foa":
        return foa_gains(directions).astype(np.float32)[..., None] * free[delay_steps, None]
    degrees = np.rint(angle_between_deg(directions[:, None], CAPSULES)).astype(int)
    return sphere[degrees, delay_steps[:, None]]


@cache
def _diffuse_mixers() -> np.ndarray:
    """For each band, the square root (bands, 8, 8) of both arrays' covariance in a diffuse field."""
    spiral = np.arange(400) + 0.5
    directions = to_vectors(spiral * 180 * (3 - 5**0.5), np.rad2deg(np.arcsin(2 * spiral / len(spiral) - 1)))
    centres_hz = (np.arange(_DIFFUSE_BANDS) + 0.5) * SAMPLE_RATE / 2 / _DIFFUSE_BANDS
    mic = sphere_response(angle_between_deg(directions[:, None], CAPSULES), centres_hz)
    steering = np.concatenate([np.broadcast_to(foa_gains(directions)[..., None], mic.shape), mic], axis=1).T
    values, vectors = np.linalg.eigh(steering @ steering.conj().mT / len(directions))
    return ((vectors * np.sqrt(np.maximum(values, 0))[:, None]) @ vectors.conj().mT).astype(np.complex64)


def diffuse_noise(
    samples: int, rng: np.random.Generator, *, slope_db_octave: float = 0.0
) -> dict[str, np.ndarray]:
    """One diffuse field as both arrays hear it (4, samples), with a power of 1 in W.

    Where `samples` is a multiple of 256, the end runs smoothly into the start.
    """
    per_band = -(-samples // (2 * _DIFFUSE_BANDS))
    white = rng.standard_normal((_DIFFUSE_BANDS, 8, 2 * per_band), np.float32).view(np.complex64)
    spectra = (_diffuse_mixers() @ white).transpose(1, 0, 2).reshape(8, -1)
    frequencies = np.linspace(0, SAMPLE_RATE / 2, spectra.shape[1], endpoint=False, dtype=np.float32)
    spectra *= np.maximum(frequencies, 100) ** (slope_db_octave / 6.02) * (frequencies >= 20)
    noise = fft.irfft(spectra, 2 * spectra.shape[1])[:, :samples]
    noise /= noise[0].std()
    return {"foa": noise[:4], "mic": noise[4:]}


def ambient_noise(rng: np.random.Generator) -> dict[str, np.ndarray]:
    """An 11 s loop of diffuse noise between pink and brown, like a room's ventilation."""
    return diffuse_noise(_AMBIENCE_SAMPLES, rng, slope_db_octave=rng.uniform(-6, -3))
