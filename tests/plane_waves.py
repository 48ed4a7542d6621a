"""What an array hears of a plane wave, from physics and without the code under test."""

import numpy as np
from factories import RATE
from scipy import special


def gains(geometry, direction, hz):
    """Complex (frequency, microphone), for the time dependence exp(+iwt)."""
    places, k = np.array(geometry.microphones_m, float), 2 * np.pi * np.maximum(hz, 1)[:, None] / 343
    if geometry.baffle == "rigid":
        radius = np.linalg.norm(places[0])
        n = np.arange(int(k.max() * radius) + 12)
        j, dj = special.spherical_jn(n, k * radius), special.spherical_jn(n, k * radius, True)
        h = j - 1j * special.spherical_yn(n, k * radius)
        dh = dj - 1j * special.spherical_yn(n, k * radius, True)
        incident_and_scattered = 1j**n * (2 * n + 1) * (j - dj / dh * h)
        return incident_and_scattered @ special.eval_legendre(n[:, None], places @ direction / radius)
    heard = np.exp(1j * k * (places @ direction))
    if geometry.directivity == "cardioid":
        axes = np.array(geometry.facing or places, float)
        heard *= (1 + axes @ direction / np.linalg.norm(axes, axis=1)) / 2
    return heard


def heard_by(geometry, signal, direction, rate=RATE):
    """(samples, microphone). The signal is taken to repeat."""
    hz = np.fft.rfftfreq(len(signal), 1 / rate)
    return np.fft.irfft(np.fft.rfft(signal)[:, None] * gains(geometry, direction, hz), len(signal), axis=0)
