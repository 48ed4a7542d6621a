"""Per-recording sums from which any training set's mean and deviation follow without reading it again."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from seldflow.audio.kinds.base import FeatureKind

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


def swapped_sums(
    values: "np.ndarray | h5py.Dataset", kind: FeatureKind, last_lag: np.ndarray | None
) -> np.ndarray:
    """The sums (swap, 2, channel, bin) of features (time, channel, bin) and of their squares."""
    plain, lag = np.zeros((2, *kind.shape)), None if last_lag is None else _sums(last_lag)
    sums = np.zeros((len(kind.swaps), *plain.shape))
    reworked = None if kind.reworked is None else sums[kind.reworked].copy()
    for place in _even_blocks(len(values)):
        _sums(block := values[place], plain)
        if reworked is not None:
            reworked += [_sums(kind.swap_reworked(block, swap)) for swap in kind.swaps]
    # Moving values and flipping signs commutes with summing. Other work, such as wrapping phases, does not.
    for swapped, swap in zip(sums, kind.swaps, strict=True):
        kind.swap_into(swapped, plain, swap, lag)
    sums[:, 1] = np.abs(sums[:, 1])
    if reworked is not None:
        sums[kind.reworked] = reworked
    return sums


def mean_and_deviation(sums: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """From sums (2, channel, bin) over `count` frames. A constant column gets a deviation of 1."""
    mean = sums[0] / count
    variance = sums[1] / count - mean**2
    deviation = np.sqrt(np.where(variance > 1e-12 * mean**2 + 1e-16, variance, 1))
    return mean.astype(np.float32), deviation.astype(np.float32)
