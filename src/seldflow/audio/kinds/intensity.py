"""Log-mel spectra of FOA with intensity vectors, as the DCASE baselines define them."""

import numpy as np

from seldflow.audio.filters import N_BINS, N_MELS, decibels, to_mels
from seldflow.audio.kinds.base import BLOCK_FRAMES, FeatureKind, Filler
from seldflow.config.features import FOA_IV, TRAITS
from seldflow.spatial.swaps import Swap


class Intensity(FeatureKind):
    name = FOA_IV
    audio_format, steers = TRAITS[name].audio_format, TRAITS[name].steers
    shape = (7, N_MELS)
    n_levels, has_floor, reworked = 4, True, None

    @property
    def n_shifted(self) -> int:
        return self.shape[0]  # the intensity vectors have the same bins as the spectra

    @property
    def channel_names(self) -> list[str]:
        return [*(f"log-mel {c}" for c in "WYZX"), *(f"intensity {c}" for c in "YZX")]

    def filler(self, recorded_rate_hz: int) -> Filler:
        from seldflow.audio.kernels import power_and_intensity  # training needs no compiler

        per_bin = np.empty((BLOCK_FRAMES, self.shape[0], N_BINS), np.float32)

        def fill(spectra: np.ndarray, out: np.ndarray, _last_lag: np.ndarray | None) -> None:
            power_and_intensity(spectra.view(np.float32), per_bin[: len(out)])
            to_mels(per_bin[: len(out)], out)
            decibels(out[:, :4], out[:, :4])

        return fill

    def swap_into(self, out: np.ndarray, values: np.ndarray, swap: Swap, last_lag: np.ndarray | None) -> None:
        self._swap_levels(out, values, swap)
        order, signs = swap.foa
        for new in range(1, 4):
            np.multiply(values[:, 3 + order[new]], signs[new], out=out[:, 3 + new])
