"""The fixed matrices of the features. Computed here because importing librosa takes longer than a batch."""

import numpy as np

from seldflow.spatial.timing import FEATURE_HOP, SAMPLE_RATE

N_FFT = 1024
N_BINS = N_FFT // 2 + 1
WINDOW_LENGTH = 2 * FEATURE_HOP
N_MELS = 64
MAX_LAG = 32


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


def mel_bands() -> list[tuple[slice, slice, np.ndarray]]:
    """The filters in four blocks, as bins, mels and weights. That skips three quarters of their zeros."""
    weights, bands = mel_filters(), []
    for mels in (slice(start, start + 16) for start in range(0, N_MELS, 16)):
        used = np.flatnonzero(weights[:, mels].any(axis=1))
        bands.append((bins := slice(used[0], used[-1] + 1), mels, np.ascontiguousarray(weights[bins, mels])))
    return bands


def lag_bases() -> tuple[np.ndarray, np.ndarray]:
    """The cosine and sine halves (bin, 33) of an inverse real FFT, for lags 0 to 32 alone."""
    weights = np.full((N_BINS, 1), 2 / N_FFT)
    weights[[0, -1]] = 1 / N_FFT
    angles = 2 * np.pi * np.outer(np.arange(N_BINS), np.arange(MAX_LAG + 1)) / N_FFT
    return (weights * np.cos(angles)).astype(np.float32), (weights * np.sin(angles)).astype(np.float32)
