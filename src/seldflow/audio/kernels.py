"""The per-sample and per-bin loops of the features. Spectra are float32 pairs (frame, 4, 2 * bin)."""

import numpy as np
from numba import njit

from seldflow.audio.filters import N_BINS, WINDOW_LENGTH
from seldflow.spatial.timing import FEATURE_HOP

_EPSILON = np.float32(1e-8)
_THIRD = np.float32(1 / 3)
kernel = njit(cache=True, fastmath=True, error_model="numpy", nogil=True)


@kernel
def cut_frames(samples: np.ndarray, scale: np.float32, window: np.ndarray, frames: np.ndarray) -> None:
    """Window interleaved `samples` (4 * samples,) into the start of `frames` (frame, 4, 1024).

    Where the window sits in the FFT's length changes neither powers nor phase differences.
    """
    for t in range(len(frames)):
        part = samples[4 * FEATURE_HOP * t :]
        first, second, third, fourth = frames[t, 0], frames[t, 1], frames[t, 2], frames[t, 3]
        for n in range(WINDOW_LENGTH):
            first[n] = (np.float32(part[4 * n]) * scale + _EPSILON) * window[n]
            second[n] = (np.float32(part[4 * n + 1]) * scale + _EPSILON) * window[n]
            third[n] = (np.float32(part[4 * n + 2]) * scale + _EPSILON) * window[n]
            fourth[n] = (np.float32(part[4 * n + 3]) * scale + _EPSILON) * window[n]


@kernel
def power_and_intensity(spectra: np.ndarray, out: np.ndarray) -> None:
    """Four powers and three intensity components, normalised by energy, into `out` (frame, 7, bin)."""
    for t in range(len(spectra)):
        w, energy = spectra[t, 0], out[t, 6]
        for channel in range(4):
            values, power = spectra[t, channel], out[t, channel]
            for k in range(N_BINS):
                power[k] = values[2 * k] ** 2 + values[2 * k + 1] ** 2
        for k in range(N_BINS):
            directional = (out[t, 1, k] + out[t, 2, k] + out[t, 3, k]) * _THIRD
            energy[k] = np.float32(1) / (_EPSILON + out[t, 0, k] + directional)
        for channel in range(1, 4):
            values, intensity = spectra[t, channel], out[t, 3 + channel]
            for k in range(N_BINS):
                intensity[k] = (w[2 * k] * values[2 * k] + w[2 * k + 1] * values[2 * k + 1]) * energy[k]


@kernel
def power_and_phase_transform(
    spectra: np.ndarray, power: np.ndarray, real: np.ndarray, imag: np.ndarray
) -> None:
    """Powers (frame, 4, bin), and the six cross-spectra (frame, 6, bin) scaled to unit magnitude."""
    cos, sin = np.empty((4, N_BINS), np.float32), np.empty((4, N_BINS), np.float32)
    for t in range(len(spectra)):
        for channel in range(4):
            values = spectra[t, channel]
            for k in range(N_BINS):
                squared = values[2 * k] ** 2 + values[2 * k + 1] ** 2
                power[t, channel, k] = squared
                audible = squared > np.float32(1e-36)
                inverse = np.float32(1) / np.sqrt(max(squared, np.float32(1e-36)))
                cos[channel, k] = values[2 * k] * inverse if audible else np.float32(1)
                sin[channel, k] = values[2 * k + 1] * inverse if audible else np.float32(0)
        pair = 0
        for m in range(4):
            for n in range(m + 1, 4):
                for k in range(N_BINS):
                    real[t, pair, k] = cos[m, k] * cos[n, k] + sin[m, k] * sin[n, k]
                    imag[t, pair, k] = cos[m, k] * sin[n, k] - sin[m, k] * cos[n, k]
                pair += 1


@kernel
def add_moments(values: np.ndarray, totals: np.ndarray) -> None:
    """Add the rows of `values` (time, n) and their squares to `totals` (2, n)."""
    plain, squared = totals[0], totals[1]
    for t in range(len(values)):
        for k in range(values.shape[1]):
            value = np.float64(values[t, k])
            plain[k] += value
            squared[k] += value * value
