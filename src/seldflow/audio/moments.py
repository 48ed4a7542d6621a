"""Per-recording sums from which any training set's mean and deviation follow without reading it again."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from seldflow.audio.swapping import SALSA_PHASE_BINS, swap_features, swap_path_differences
from seldflow.spatial.swaps import SWAPS

if TYPE_CHECKING:
    import h5py

_BLOCK_FRAMES = 256


def _sums(values: np.ndarray, total: np.ndarray | None = None) -> np.ndarray:
    """The sums over time (2, ...) of the values and of their squares, in float64, added to any `total`."""
    from seldflow.audio.kernels import add_moments  # training needs only the function at the end

    total = np.zeros((2, *values.shape[1:])) if total is None else total
    add_moments(np.ascontiguousarray(values).reshape(len(values), -1), total.reshape(2, -1))
    return total


def _even_blocks(n_frames: int) -> Iterator[slice]:
    count = n_frames // _BLOCK_FRAMES + 1
    size, longer = divmod(n_frames, count)
    for number in range(count):
        start = number * size + min(number, longer)
        yield slice(start, start + size + (number < longer))


def swapped_sums(values: "np.ndarray | h5py.Dataset", kind: str, last_lag: np.ndarray | None) -> np.ndarray:
    """The sums (8 swaps, 2, channel, bin) of features (time, channel, bin) and of their squares."""
    plain, lag = np.zeros((2, *values.shape[1:])), None if last_lag is None else _sums(last_lag)
    phases, phase_sums = np.s_[..., 4:, :SALSA_PHASE_BINS], np.zeros((len(SWAPS), 2, 3, SALSA_PHASE_BINS))
    for place in _even_blocks(len(values)):
        _sums(block := values[place], plain)
        if kind == "salsa-lite":
            phase_sums += [_sums(swap_path_differences(block[phases], swap)) for swap in SWAPS]
    # Swapping only moves values and flips signs, so it commutes with summing. Wrapped phases do not.
    sums = np.stack([swap_features(plain, kind, swap, last_lag=lag) for swap in SWAPS])
    sums[:, 1] = np.abs(sums[:, 1])
    if kind == "salsa-lite":
        sums[phases] = phase_sums
    return sums


def mean_and_deviation(sums: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """From sums (2, channel, bin) over `count` frames. A constant column gets a deviation of 1."""
    mean = sums[0] / count
    variance = sums[1] / count - mean**2
    deviation = np.sqrt(np.where(variance > 1e-12 * mean**2 + 1e-16, variance, 1))
    return mean.astype(np.float32), deviation.astype(np.float32)
