"""The per-sample and per-bin loops of the features. Spectra are float32 pairs (frame, channel, 2 * bin)."""

from collections.abc import Callable
from functools import cache
from inspect import getclosurevars

import numpy as np
from numba import njit

from seldflow.audio.filters import N_BINS, WINDOW_LENGTH
from seldflow.files.hashing import hash_value
from seldflow.spatial.timing import FEATURE_HOP

_EPSILON = np.float32(1e-8)
_THIRD = np.float32(1 / 3)


def kernel(function: Callable[..., None]) -> Callable[..., None]:
    """Compile a function, and cache its machine code under a name that holds its constants.

    Numba freezes global constants into the code, and notices only edits to the function's own file.
    """
    used = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    used |= getclosurevars(function).nonlocals
    constants = {
        name: [repr(type(value)), repr(np.asarray(value).tolist())]
        for name, value in used.items()
        if isinstance(value, int | float | tuple | np.generic | np.ndarray)
    }
    function.__qualname__ = f"{function.__name__}_{hash_value(constants)}"
    return njit(cache=True, fastmath=True, error_model="numpy", nogil=True)(function)


@cache
def frame_cutter(always_four: bool) -> Callable[..., None]:
    """The usual four channels get code of their own, as only a constant stride is vectorised."""

    @kernel
    def cut_frames(samples: np.ndarray, scale: np.float32, window: np.ndarray, frames: np.ndarray) -> None:
        """Window interleaved `samples` into the start of `frames` (frame, channel, 1024).

        Where the window sits in the FFT's length changes neither powers nor phase differences.
        """
        channels = 4 if always_four else frames.shape[1]
        for t in range(len(frames)):
            part = samples[channels * FEATURE_HOP * t :]
            for channel in range(channels):
                frame, own = frames[t, channel], part[channel:]
                for n in range(WINDOW_LENGTH):
                    frame[n] = (np.float32(own[channels * n]) * scale + _EPSILON) * window[n]

    return cut_frames


@kernel
def power_and_intensity(spectra: np.ndarray, out: np.ndarray) -> None:
    """Four powers and three intensity components, normalised by energy, into `out` (frame, 7, bin)."""
    for t in range(len(spectra)):
        # With constant offsets into one flat row, the compiler sees that nothing overlaps, and vectorises.
        w, y, z, x, row = spectra[t, 0], spectra[t, 1], spectra[t, 2], spectra[t, 3], out[t].reshape(-1)
        for k in range(N_BINS):
            re, im = 2 * k, 2 * k + 1
            powers = (
                w[re] ** 2 + w[im] ** 2,
                y[re] ** 2 + y[im] ** 2,
                z[re] ** 2 + z[im] ** 2,
                x[re] ** 2 + x[im] ** 2,
            )
            inverse = np.float32(1) / (_EPSILON + powers[0] + (powers[1] + powers[2] + powers[3]) * _THIRD)
            row[k], row[N_BINS + k], row[2 * N_BINS + k], row[3 * N_BINS + k] = powers
            row[4 * N_BINS + k] = (w[re] * y[re] + w[im] * y[im]) * inverse
            row[5 * N_BINS + k] = (w[re] * z[re] + w[im] * z[im]) * inverse
            row[6 * N_BINS + k] = (w[re] * x[re] + w[im] * x[im]) * inverse


@kernel
def power_and_phase_transform(
    spectra: np.ndarray, pairs: np.ndarray, power: np.ndarray, real: np.ndarray, imag: np.ndarray
) -> None:
    """Powers (frame, channel, bin), and the lowest bins of the pairs' cross-spectra, of unit magnitude."""
    channels = spectra.shape[1]
    cos, sin = np.empty((channels, N_BINS), np.float32), np.empty((channels, N_BINS), np.float32)
    for t in range(len(spectra)):
        for channel in range(channels):
            values = spectra[t, channel]
            for k in range(N_BINS):
                squared = values[2 * k] ** 2 + values[2 * k + 1] ** 2
                power[t, channel, k] = squared
                audible = squared > np.float32(1e-36)
                inverse = np.float32(1) / np.sqrt(max(squared, np.float32(1e-36)))
                cos[channel, k] = values[2 * k] * inverse if audible else np.float32(1)
                sin[channel, k] = values[2 * k + 1] * inverse if audible else np.float32(0)
        for pair in range(len(pairs)):
            m, n = pairs[pair, 0], pairs[pair, 1]
            for k in range(real.shape[2]):
                real[t, pair, k] = cos[m, k] * cos[n, k] + sin[m, k] * sin[n, k]
                imag[t, pair, k] = cos[m, k] * sin[n, k] - sin[m, k] * cos[n, k]


@kernel
def add_moments(values: np.ndarray, totals: np.ndarray) -> None:
    """Add the rows of `values` (time, n) and their squares to `totals` (2, n)."""
    plain, squared = totals[0], totals[1]
    for t in range(len(values)):
        for k in range(values.shape[1]):
            value = np.float64(values[t, k])
            plain[k] += value
            squared[k] += value * value
