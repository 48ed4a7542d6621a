"""How ideal FOA and microphone arrays hear plane waves and diffuse sound.

With no `array`, both formats are made, and MIC is STARSS's. With one, there is only MIC.
"""

import math
from functools import cache

import numpy as np
from scipy import fft

from seldflow.spatial.arrays import MicrophoneArray, sphere_response
from seldflow.spatial.channels import ARRAY_RADIUS_M, CAPSULES, N_CHANNELS, SPEED_OF_SOUND_M_S, foa_gains
from seldflow.spatial.directions import angle_between_deg, to_vectors
from seldflow.spatial.timing import SAMPLE_RATE

PULSE_TAPS = 64
PULSE_CENTRE = 24
DELAY_STEPS = 8
"""Arrival times are rounded to this fraction of a sample."""
_SPARE_TAPS = 8
_UNSHARED_POWER = 0.01
"""The share of diffuse sound that each microphone has alone: real ones hiss, and never match exactly."""
_DESIGN_SIZE = 256
_DIFFUSE_BANDS = 128
_AMBIENCE_SAMPLES = 1 << 18


def _on_starss_sphere(angles_deg: np.ndarray, frequencies_hz: np.ndarray) -> np.ndarray:
    return sphere_response(np.cos(np.deg2rad(angles_deg)), frequencies_hz, ARRAY_RADIUS_M)


def pulse_span(array: MicrophoneArray | None) -> tuple[int, int]:
    """The tap at which a pulse passes the array's centre, and the number of taps."""
    if array is None:
        return PULSE_CENTRE, PULSE_TAPS
    way_m = np.linalg.norm(array.positions_m, axis=1).max() * (np.pi / 2 if array.baffle == "rigid" else 1)
    extra = max(0, math.ceil(way_m / SPEED_OF_SOUND_M_S * SAMPLE_RATE) - _SPARE_TAPS)
    return PULSE_CENTRE + extra, PULSE_TAPS + 2 * extra


@cache
def _pulse_design(centre: int, n_taps: int, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Frequencies, the spectra (delay, frequency) of band-limited pulses, and a window for their taps."""
    frequencies = fft.rfftfreq(size, 1 / SAMPLE_RATE)
    delays = centre + np.arange(DELAY_STEPS)[:, None] / DELAY_STEPS
    # A fractional delay does not exist at the Nyquist frequency, and rings unless the band ends before it.
    roll_off = np.sin(np.pi / 2 * np.clip((SAMPLE_RATE / 2 - frequencies) / 1000, 0, 1)) ** 2
    shifts = roll_off * np.exp(-2j * np.pi * frequencies / SAMPLE_RATE * delays)
    taps = np.arange(n_taps)
    window = np.sin(np.pi / 2 * np.clip(np.minimum(taps + 1, n_taps - taps) / 12, 0, 1)) ** 2
    return frequencies, shifts, window


@cache
def _pulse_tables() -> tuple[np.ndarray, np.ndarray]:
    """Band-limited pulses: in free air (delay, taps), and on the sphere (whole degrees, delay, taps)."""
    frequencies, shifts, window = _pulse_design(PULSE_CENTRE, PULSE_TAPS, _DESIGN_SIZE)
    on_sphere = _on_starss_sphere(np.arange(181), frequencies)[:, None] * shifts
    free, sphere = (fft.irfft(spectra)[..., :PULSE_TAPS] * window for spectra in (shifts, on_sphere))
    return free.astype(np.float32), sphere.astype(np.float32)


def pulses(directions: np.ndarray, delay_steps: np.ndarray, audio_format: str) -> np.ndarray:
    """The responses (n, 4, PULSE_TAPS) to plane waves from unit vectors (n, 3), late by under a sample."""
    free, sphere = _pulse_tables()
    if audio_format == "foa":
        return foa_gains(directions).astype(np.float32)[..., None] * free[delay_steps, None]
    degrees = np.rint(angle_between_deg(directions[:, None], CAPSULES)).astype(int)
    return sphere[degrees, delay_steps[:, None]]


def array_pulses(directions: np.ndarray, delay_steps: np.ndarray, array: MicrophoneArray) -> np.ndarray:
    """As `pulses`, for any array: (n, microphone, tap)."""
    centre, n_taps = pulse_span(array)
    frequencies, shifts, window = _pulse_design(centre, n_taps, 2 * fft.next_fast_len(n_taps))
    spectra = array.response(directions, frequencies) * shifts[delay_steps, None]
    return (fft.irfft(spectra)[..., :n_taps] * window).astype(np.float32)


@cache
def _diffuse_mixers(array: MicrophoneArray | None) -> np.ndarray:
    """For each band, the square root of the covariance of FOA and the microphones in a diffuse field."""
    spiral = np.arange(400) + 0.5
    directions = to_vectors(spiral * 180 * (3 - 5**0.5), np.rad2deg(np.arcsin(2 * spiral / len(spiral) - 1)))
    centres_hz = (np.arange(_DIFFUSE_BANDS) + 0.5) * SAMPLE_RATE / 2 / _DIFFUSE_BANDS
    if array:
        mic = array.response(directions, centres_hz)
    else:
        mic = _on_starss_sphere(angle_between_deg(directions[:, None], CAPSULES), centres_hz)
    foa = np.broadcast_to(foa_gains(directions)[..., None], (len(directions), N_CHANNELS, _DIFFUSE_BANDS))
    steering = np.concatenate([foa, mic], axis=1).T
    values, vectors = np.linalg.eigh(steering @ steering.conj().mT / len(directions))
    if array:
        values += _UNSHARED_POWER
    return ((vectors * np.sqrt(np.maximum(values, 0))[:, None]) @ vectors.conj().mT).astype(np.complex64)


def diffuse_noise(
    samples: int,
    rng: np.random.Generator,
    array: MicrophoneArray | None = None,
    *,
    slope_db_octave: float = 0.0,
) -> dict[str, np.ndarray]:
    """One diffuse field as each format hears it (channel, samples), with a power of 1 in W.

    Where `samples` is a multiple of 256, the end runs smoothly into the start.
    """
    per_band = -(-samples // (2 * _DIFFUSE_BANDS))
    mixers = _diffuse_mixers(array)
    channels = mixers.shape[1]
    white = rng.standard_normal((_DIFFUSE_BANDS, channels, 2 * per_band), np.float32).view(np.complex64)
    spectra = (mixers @ white).transpose(1, 0, 2).reshape(channels, -1)
    frequencies = np.linspace(0, SAMPLE_RATE / 2, spectra.shape[1], endpoint=False, dtype=np.float32)
    spectra *= np.maximum(frequencies, 100) ** (slope_db_octave / 6.02) * (frequencies >= 20)
    noise = fft.irfft(spectra, 2 * spectra.shape[1])[:, :samples]
    noise /= noise[0].std()
    foa, mic = noise[:N_CHANNELS], noise[N_CHANNELS:]
    return {"mic": mic} if array else {"foa": foa, "mic": mic}


def ambient_noise(rng: np.random.Generator, array: MicrophoneArray | None = None) -> dict[str, np.ndarray]:
    """An 11 s loop of diffuse noise between pink and brown, like a room's ventilation."""
    return diffuse_noise(_AMBIENCE_SAMPLES, rng, array, slope_db_octave=rng.uniform(-6, -3))
