"""SALSA-lite: log-power spectra, and each microphone's path difference to the first."""

import numpy as np

from seldflow.audio.filters import HIGHEST_HZ, N_FFT, decibels
from seldflow.audio.kinds.base import FeatureKind, Filler
from seldflow.config.arrays import STARSS, ArrayChoice
from seldflow.config.features import SALSA_LITE, TRAITS
from seldflow.spatial.channels import SPEED_OF_SOUND_M_S
from seldflow.spatial.swaps import Swap
from seldflow.spatial.timing import SAMPLE_RATE

_BINS = slice(2, 384)
_OFFICIAL_LAST_PHASE_BIN = 86
_NARROWEST_HZ = 500
"""A wide array's phases wrap below this, but a narrower band would hold too little sound."""


class SalsaLite(FeatureKind):
    name = SALSA_LITE
    audio_format = TRAITS[name].audio_format

    def __init__(self, array: ArrayChoice | None, n_channels: int) -> None:
        super().__init__(array, n_channels)
        self.shape, self.n_levels = (2 * n_channels - 1, _BINS.stop - _BINS.start), n_channels
        bins = np.arange(_BINS.start, self._last_phase_bin() + 1)
        self._rad_per_m = (2 * np.pi * SAMPLE_RATE / (N_FFT * SPEED_OF_SOUND_M_S) * bins).astype(np.float32)
        self.reworked = np.s_[..., n_channels:, : len(bins)]

    def _last_phase_bin(self) -> int:
        """Where half a wavelength spans the array. Above it, a phase stands for several directions."""
        if self.array == STARSS or not self.microphones:
            return _OFFICIAL_LAST_PHASE_BIN
        wavelength_m = max(2 * self.microphones.aperture_m, SPEED_OF_SOUND_M_S / HIGHEST_HZ)
        return int(max(SPEED_OF_SOUND_M_S / wavelength_m, _NARROWEST_HZ) * N_FFT / SAMPLE_RATE)

    @property
    def channel_names(self) -> list[str]:
        numbers = range(1, self.n_channels + 1)
        return [*(f"log-power {n}" for n in numbers), *(f"path difference {n}-1" for n in numbers[1:])]

    def filler(self, recorded_rate_hz: int) -> Filler:
        return self._fill

    def _fill(self, spectra: np.ndarray, out: np.ndarray, _last_lag: np.ndarray | None) -> None:
        kept = spectra[..., _BINS]
        decibels(kept.real**2 + kept.imag**2, out[:, : self.n_levels])
        low = kept[..., : len(self._rad_per_m)]
        self._set_paths(out, np.angle(low[:, 1:] * low[:, :1].conj()) / self._rad_per_m)

    def _set_paths(self, out: np.ndarray, paths_m: np.ndarray) -> None:
        out[self.reworked] = paths_m
        out[:, self.n_levels :, len(self._rad_per_m) :] = 0

    def swap_into(self, out: np.ndarray, values: np.ndarray, swap: Swap, last_lag: np.ndarray | None) -> None:
        self._swap_levels(out, values, swap)
        self._set_paths(out, self.swap_reworked(values, swap))

    def swap_reworked(self, values: np.ndarray, swap: Swap) -> np.ndarray:
        """Refer the path differences to the new first microphone, and wrap them again."""
        old, order = values[self.reworked], self.orders[swap]
        paths = np.concatenate([np.zeros_like(old[:, :1]), old], axis=1)[:, order]
        paths = paths[:, 1:] - paths[:, :1]
        if order[0] == 0:
            return paths
        wavelength = np.float32(2 * np.pi) / self._rad_per_m
        return paths - wavelength * np.rint(paths / wavelength)
