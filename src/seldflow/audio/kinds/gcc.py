"""Log-mel spectra with GCC-PHAT, the whitened cross-correlation of pairs of microphones.

STARSS's array has the DCASE baselines' lags and band. Any other has 64 lags spread over the delays that it
can produce, evenly about zero.
"""

from functools import cached_property

import numpy as np

from seldflow.audio import filters
from seldflow.audio.filters import HIGHEST_HZ, MAX_LAG, N_BINS, N_MELS, USABLE_SHARE, decibels, to_mels
from seldflow.audio.kinds.base import BLOCK_FRAMES, FeatureKind, Filler
from seldflow.audio.kinds.pairs import choose_pairs
from seldflow.config.arrays import STARSS, ArrayChoice
from seldflow.config.features import MIC_GCC, TRAITS
from seldflow.spatial.channels import SPEED_OF_SOUND_M_S
from seldflow.spatial.swaps import Swap
from seldflow.spatial.timing import SAMPLE_RATE

_MARGIN_SAMPLES = 2
"""Beyond the longest delay, so that the whole of its peak is seen."""
_AROUND_A_SPHERE = 1.5
"""A rigid sphere lengthens the delays of low frequencies by this much."""


class Gcc(FeatureKind):
    name = MIC_GCC
    audio_format = TRAITS[name].audio_format
    has_floor, reworked = True, None

    def __init__(self, array: ArrayChoice | None, n_channels: int) -> None:
        super().__init__(array, n_channels)
        self.pairs = choose_pairs(self.microphones, n_channels)
        self.shape, self.n_levels = (n_channels + len(self.pairs), N_MELS), n_channels
        self._is_official = array == STARSS
        # The official lags are -32 to 31. Reversing a pair mirrors them, which needs the lag +32.
        self.n_last_lags = len(self.pairs) * self._is_official

    @cached_property
    def lags(self) -> np.ndarray:
        """The delay (bin,) of a pair's second microphone, in samples."""
        if self._is_official:
            return np.arange(-MAX_LAG, MAX_LAG)
        if not self.microphones:
            return np.arange(-MAX_LAG, MAX_LAG) + 0.5
        path_m = self.microphones.aperture_m * (_AROUND_A_SPHERE if self.microphones.baffle == "rigid" else 1)
        reach = path_m / SPEED_OF_SOUND_M_S * SAMPLE_RATE + _MARGIN_SAMPLES
        return np.linspace(-reach, reach, 2 * MAX_LAG)

    @property
    def channel_names(self) -> list[str]:
        levels = [f"log-mel {number + 1}" for number in range(self.n_channels)]
        return levels + [f"gcc {m + 1}-{n + 1}" for m, n in self.pairs]

    def _bases(self, recorded_rate_hz: int) -> tuple[np.ndarray, np.ndarray]:
        if self._is_official:
            return filters.lag_bases()
        # Higher frequencies would make a peak so narrow that it fell between two lags.
        resolved_hz = SAMPLE_RATE / (2 * (self.lags[1] - self.lags[0]))
        highest_hz = min(resolved_hz, HIGHEST_HZ, USABLE_SHARE * recorded_rate_hz)
        return filters.band_lag_bases(self.lags[MAX_LAG:], highest_hz)

    def filler(self, recorded_rate_hz: int) -> Filler:
        from seldflow.audio.kernels import power_and_phase_transform  # training needs no compiler

        (cos, sin), pairs, n = self._bases(recorded_rate_hz), np.array(self.pairs), self.n_channels
        power = np.empty((BLOCK_FRAMES, n, N_BINS), np.float32)
        real, imag = np.empty((2, BLOCK_FRAMES, len(pairs), len(cos)), np.float32)

        def fill(spectra: np.ndarray, out: np.ndarray, last_lag: np.ndarray | None) -> None:
            count = len(out)
            power_and_phase_transform(spectra.view(np.float32), pairs, power, real, imag)
            decibels(to_mels(power[:count], np.empty((count, n, N_MELS), np.float32)), out[:, :n])
            # Opposite lags share their cosine and sine sums, and differ in a sign.
            even, odd = _project(real[:count], cos), _project(imag[:count], sin)
            out[:, n:, : cos.shape[1]] = (even + odd)[..., ::-1]
            positive = even - odd
            out[:, n:, MAX_LAG:] = positive[..., :MAX_LAG]
            if last_lag is not None:
                last_lag[:] = positive[..., MAX_LAG]

        return fill

    @cached_property
    def _origins(self) -> dict[Swap, list[tuple[int, bool]]]:
        """For each new pair, the old pair that it is, and whether its two microphones changed places."""
        numbers = {pair: (number, False) for number, pair in enumerate(self.pairs)}
        numbers |= {(n, m): (number, True) for number, (m, n) in enumerate(self.pairs)}
        return {s: [numbers[order[m], order[n]] for m, n in self.pairs] for s, order in self.orders.items()}

    def swap_into(self, out: np.ndarray, values: np.ndarray, swap: Swap, last_lag: np.ndarray | None) -> None:
        self._swap_levels(out, values, swap)
        new_gcc, old_gcc = out[:, self.n_levels :], values[:, self.n_levels :]
        for new, (old, mirrored) in enumerate(self._origins[swap]):
            if not mirrored:
                new_gcc[:, new] = old_gcc[:, old]
            elif self._is_official:
                assert last_lag is not None
                new_gcc[:, new, 0], new_gcc[:, new, 1:] = last_lag[:, old], old_gcc[:, old, :0:-1]
            else:
                new_gcc[:, new] = old_gcc[:, old, ::-1]


def _project(per_bin: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """(frame, channel, bin) @ (bin, n) as a single matrix product."""
    return (per_bin.reshape(-1, len(matrix)) @ matrix).reshape(*per_bin.shape[:2], -1)
