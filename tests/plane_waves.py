"""What an array hears of a plane wave, from physics and without the code under test."""

from functools import cache

import numpy as np
from factories import RATE
from scipy import special


@cache
def _incident_and_scattered(kr):
    n, kr = np.arange(int(max(kr)) + 12), np.array(kr)[:, None]
    j, dj = special.spherical_jn(n, kr), special.spherical_jn(n, kr, True)
    h, dh = j - 1j * special.spherical_yn(n, kr), dj - 1j * special.spherical_yn(n, kr, True)
    return 1j**n * (2 * n + 1) * (j - dj / dh * h)


def gains(geometry, direction, hz):
    """Complex (frequency, microphone), for the time dependence exp(+iwt)."""
    places, k = np.array(geometry.microphones_m, float), 2 * np.pi * np.maximum(hz, 1)[:, None] / 343
    if geometry.baffle == "rigid":
        radius = np.linalg.norm(places[0])
        modes = _incident_and_scattered(tuple(k[:, 0] * radius))
        return modes @ special.eval_legendre(np.arange(modes.shape[1])[:, None], places @ direction / radius)
    heard = np.exp(1j * k * (places @ direction))
    if geometry.directivity == "cardioid":
        axes = np.array(geometry.facing or places, float)
        heard *= (1 + axes @ direction / np.linalg.norm(axes, axis=1)) / 2
    return heard


def heard_by(geometry, signal, direction, rate=RATE):
    """(samples, microphone). The signal is taken to repeat."""
    hz = np.fft.rfftfreq(len(signal), 1 / rate)
    return np.fft.irfft(np.fft.rfft(signal)[:, None] * gains(geometry, direction, hz), len(signal), axis=0)
