"""The fixed matrices of the features. Computed here because importing librosa takes longer than a batch."""

from functools import cache

import numpy as np

from seldflow.spatial.timing import FEATURE_HOP, SAMPLE_RATE

N_FFT = 1024
N_BINS = N_FFT // 2 + 1
WINDOW_LENGTH = 2 * FEATURE_HOP
N_MELS = 64
MAX_LAG = 32
USABLE_SHARE = 0.45
"""Of a recording's sample rate. Its converter's filter takes the rest."""
HIGHEST_HZ = USABLE_SHARE * 16_000
"""Many arrays record at 16 kHz. Phases are used up to here, so that one model serves every rate."""
_MIN_POWER = np.float32(1e-10)


def hann_window() -> np.ndarray:
    """The periodic window (960,)."""
    return np.hanning(WINDOW_LENGTH + 1)[:-1].astype(np.float32)


def mel_filters() -> np.ndarray:
    """Slaney's triangles (bin, mel) of equal area: linear up to 1 kHz, then 27 mels per factor of 6.4."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2 / 1000) / step, N_MELS + 2)
    edges_hz = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    low, centre, high = edges_hz[:-2], edges_hz[1:-1], edges_hz[2:]
    hz = np.fft.rfftfreq(N_FFT, 1 / SAMPLE_RATE)[:, None]
    triangles = np.minimum((hz - low) / (centre - low), (high - hz) / (high - centre)).clip(min=0)
    return (triangles * 2 / (high - low)).astype(np.float32)


@cache
def mel_bands() -> list[tuple[slice, slice, np.ndarray]]:
    """The filters in four blocks, as bins, mels and weights. That skips three quarters of their zeros."""
    weights, bands = mel_filters(), []
    for mels in (slice(start, start + 16) for start in range(0, N_MELS, 16)):
        used = np.flatnonzero(weights[:, mels].any(axis=1))
        bands.append((bins := slice(used[0], used[-1] + 1), mels, np.ascontiguousarray(weights[bins, mels])))
    return bands


def to_mels(per_bin: np.ndarray, out: np.ndarray) -> np.ndarray:
    """From (frame, channel, bin) into a contiguous (frame, channel, mel)."""
    for bins, mels, weights in mel_bands():
        np.matmul(per_bin.reshape(-1, N_BINS)[:, bins], weights, out=out.reshape(-1, N_MELS)[:, mels])
    return out


def decibels(power: np.ndarray, out: np.ndarray) -> None:
    floored = np.maximum(power, _MIN_POWER)
    np.multiply(np.log10(floored, out=floored), 10, out=out)


@cache
def lag_bases() -> tuple[np.ndarray, np.ndarray]:
    """The cosine and sine halves (bin, 33) of an inverse real FFT, for lags 0 to 32 alone."""
    weights = np.full((N_BINS, 1), 2 / N_FFT)
    weights[[0, -1]] = 1 / N_FFT
    return _weighted_waves(weights, np.arange(MAX_LAG + 1))


def band_lag_bases(lags: np.ndarray, highest_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """The same (bin, lag) for any lags and the bins up to `highest_hz`. A pure delay has a peak of 1."""
    last = int(highest_hz * N_FFT / SAMPLE_RATE)
    weights = np.full((last + 1, 1), 1 / last)
    weights[0] = 0
    return _weighted_waves(weights, lags)


def _weighted_waves(weights: np.ndarray, lags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    angles = 2 * np.pi * np.outer(np.arange(len(weights)), lags) / N_FFT
    return (weights * np.cos(angles)).astype(np.float32), (weights * np.sin(angles)).astype(np.float32)
