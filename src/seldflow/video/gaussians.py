"""Mouths as pairs of Gaussian vectors, and video pixel swapping applied to them."""

from functools import cache

import numpy as np

from seldflow.spatial.directions import to_angles
from seldflow.spatial.swaps import Swap
from seldflow.spatial.timing import FEATURES_PER_LABEL

N_SLOTS = 6
N_BINS = 64
N_VIDEO_CHANNELS = 2 * N_SLOTS

_CENTRES = (np.arange(N_BINS, dtype=np.float32) + 0.5) / N_BINS
_NEGLIGIBLE = 1e-12  # the far tails would be subnormal numbers, which slow a CPU's convolutions


def encode(mouths: np.ndarray, *, width_deg: float, height_deg: float) -> np.ndarray:
    """Horizontal and vertical vectors (..., 2, 64) of peak 1 for directions (..., 3); zeros give zeros.

    The bins are the pixel centres of a 64 x 64 panorama, and the horizontal vector wraps at its seam.
    """
    azimuth, elevation = (angle[..., None].astype(np.float32) for angle in to_angles(mouths))
    across = (180 - 360 * _CENTRES - azimuth + 180) % 360 - 180
    down = 90 - 180 * _CENTRES - elevation
    vectors = np.exp(-0.5 * np.stack([across / width_deg, down / height_deg], axis=-2) ** 2)
    vectors[(vectors < _NEGLIGIBLE) | ~mouths[..., None, :].any(axis=-1, keepdims=True)] = 0
    return vectors


@cache
def _bin_order(swap: Swap) -> np.ndarray:
    return np.concatenate([swap.columns(N_BINS), N_BINS + swap.rows(N_BINS)])


def swap_gaussians(gaussians: np.ndarray, swap: Swap) -> np.ndarray:
    """What the vectors (..., 2, 64) would be in the pixel-swapped video."""
    return gaussians.reshape(-1, 2 * N_BINS).take(_bin_order(swap), axis=1).reshape(gaussians.shape)


def fuse_into(out: np.ndarray, gaussians: np.ndarray, swap: Swap) -> None:
    """Write swapped `gaussians` (frames, 6, 2, 64) at the audio's rate into any view (5 * frames, 12, 64)."""
    swapped = swap_gaussians(gaussians, swap).reshape(len(gaussians), N_VIDEO_CHANNELS, N_BINS)
    for repeat in range(FEATURES_PER_LABEL):
        out[repeat::FEATURES_PER_LABEL] = swapped
