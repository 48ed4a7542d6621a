"""Channel swapping applied to unnormalised features. It equals extraction from the swapped waveform."""

from functools import cache
from itertools import combinations

import numpy as np

from seldflow.spatial.channels import SPEED_OF_SOUND_M_S
from seldflow.spatial.swaps import Swap
from seldflow.spatial.timing import SAMPLE_RATE

PAIRS = tuple(combinations(range(4), 2))
SALSA_BINS = slice(2, 384)
SALSA_PHASE_BINS = 85
SALSA_RAD_PER_M = (2 * np.pi * SAMPLE_RATE / (1024 * SPEED_OF_SOUND_M_S) * np.arange(2, 87)).astype("f4")
"""The wave number of each SALSA-lite bin that keeps its phase."""


@cache
def gcc_pairs(swap: Swap) -> tuple[tuple[int, bool], ...]:
    """For each new pair, the old pair that it is, and whether its two microphones changed places."""
    old = [(int(swap.mic[first]), int(swap.mic[second])) for first, second in PAIRS]
    return tuple((PAIRS.index((min(pair), max(pair))), pair[0] > pair[1]) for pair in old)


def swap_features(
    features: np.ndarray,
    kind: str,
    swap: Swap,
    *,
    last_lag: np.ndarray | None = None,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """Swap features (time, channel, bin) into `out`, which may be any view of that shape.

    GCC needs `last_lag` (time, 6), its value at lag +32: reversing a pair mirrors the lags -32..31.
    """
    out = np.empty_like(features) if out is None else out
    order, signs = swap.foa if kind == "foa-iv" else (swap.mic, None)
    for new, old in enumerate(order):
        out[:, new] = features[:, old]
    if signs is not None:
        for new in range(1, 4):
            np.multiply(features[:, 3 + order[new]], signs[new], out=out[:, 3 + new])
    elif kind == "mic-gcc":
        assert last_lag is not None
        for new, (old, mirrored) in enumerate(gcc_pairs(swap)):
            if mirrored:
                out[:, 4 + new, 0] = last_lag[:, old]
                out[:, 4 + new, 1:] = features[:, 4 + old, :0:-1]
            else:
                out[:, 4 + new] = features[:, 4 + old]
    else:
        out[:, 4:, :SALSA_PHASE_BINS] = swap_path_differences(features[:, 4:, :SALSA_PHASE_BINS], swap)
        out[:, 4:, SALSA_PHASE_BINS:] = 0
    return out


def swap_path_differences(paths_m: np.ndarray, swap: Swap) -> np.ndarray:
    """Refer SALSA-lite's phase maps (time, 3, 85) to the new first microphone, and wrap them again."""
    paths = np.concatenate([np.zeros_like(paths_m[:, :1]), paths_m], axis=1)[:, swap.mic]
    paths = paths[:, 1:] - paths[:, :1]
    if swap.mic[0] == 0:
        return paths
    wavelength = np.float32(2 * np.pi) / SALSA_RAD_PER_M
    return paths - wavelength * np.rint(paths / wavelength)
