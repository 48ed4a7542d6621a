"""What every kind of audio features tells the rest of seldflow."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from seldflow.config.arrays import STARSS, ArrayChoice, title_of
from seldflow.config.features import Traits, details_of
from seldflow.errors import SeldflowError
from seldflow.spatial.arrays import MicrophoneArray, array_of, channel_orders
from seldflow.spatial.folding import fold
from seldflow.spatial.swaps import IDENTITY, SWAPS, Swap

BLOCK_FRAMES = 16
Filler = Callable[[np.ndarray, np.ndarray, np.ndarray | None], None]
"""Takes spectra (frame, channel, bin), and fills their features and any `Features.last_lag`."""


class FeatureKind:
    """A kind of features for one array. A plug-in sets `audio_format` and `shape`, and defines `compute`."""

    audio_format = "mic"
    shape: tuple[int, int]
    """(channel, bin)."""
    n_levels = 0
    """The first channels that hold decibels over frequency. The equalizer colours them."""
    has_floor = False
    """Whether those are held within 80 dB of the loudest of the whole recording."""
    steers = False
    n_last_lags = 0
    reworked: Any = np.s_[...]
    """Indexes the values that a swap does more to than move or negate. None if there are none."""

    name: str
    options: dict[str, Any]

    def __init__(self, array: ArrayChoice | None, n_channels: int) -> None:
        self.array = array
        """What recorded the audio. For FOA, what it was encoded from, if anything."""
        self.n_channels = n_channels
        self.microphones: MicrophoneArray | None = array_of(array)

    def compute(self, spectra: np.ndarray) -> np.ndarray:
        """Features (frame, channel, bin) from the complex STFT (frame, channel, 513) of a few frames."""
        raise NotImplementedError

    def swapped(self, values: np.ndarray, swap: Swap) -> np.ndarray:
        """The features (frame, channel, bin) of the swapped audio. Without this method there are no swaps."""
        return values

    @property
    def n_shifted(self) -> int:
        """The first channels that a shift in frequency moves."""
        return self.n_levels

    @property
    def channel_names(self) -> list[str]:
        return [f"channel {number + 1}" for number in range(self.shape[0])]

    @cached_property
    def orders(self) -> dict[Swap, np.ndarray]:
        """For each swap of the audio, the old channel that lands in each new place."""
        if self.audio_format == "mic":
            return channel_orders(self.array or STARSS, self.n_channels)
        return {s: s.foa[0] for s in SWAPS if not self.microphones or self.microphones.keeps_span(s)}

    @cached_property
    def swaps(self) -> tuple[Swap, ...]:
        own = type(self)
        can_swap = own.swapped is not FeatureKind.swapped or own.swap_into is not FeatureKind.swap_into
        return tuple(self.orders) if can_swap else (IDENTITY,)

    def fold(self, directions: np.ndarray) -> np.ndarray:
        """One direction (..., 3) for all that these features cannot tell apart."""
        return fold(directions, self.span)

    @property
    def title(self) -> str:
        """For messages."""
        return f"{self.name} of the array {title_of(self.array)}" if self.array else self.name

    @property
    def span(self) -> np.ndarray | None:
        return self.microphones.span if self.microphones else None

    @property
    def traits(self) -> Traits:
        return Traits(self.audio_format, steers=self.steers, takes_video=self.shape[1] == 64)

    @property
    def details(self) -> dict[str, Any]:
        return details_of(self.audio_format, self.array, self.n_channels, self.options)

    # The built-in kinds override the rest, to work in place.

    def filler(self, recorded_rate_hz: int) -> Filler:
        """For one recording, as it may hold buffers."""

        def fill(spectra: np.ndarray, out: np.ndarray, _last_lag: np.ndarray | None) -> None:
            values = self.compute(spectra)
            if values.shape != out.shape or not np.isfinite(values).all():
                raise SeldflowError(
                    f"The feature kind {self.name} gave {values.shape}. It must give finite values of the "
                    f"shape {out.shape}, also for silence."
                )
            out[:] = values

        return fill

    def swap_into(self, out: np.ndarray, values: np.ndarray, swap: Swap, last_lag: np.ndarray | None) -> None:
        """`out` may be any view of the values' shape."""
        out[:] = self.swapped(values, swap)

    def swap_reworked(self, values: np.ndarray, swap: Swap) -> np.ndarray:
        """The part `reworked` of the swapped features."""
        return self.swapped(values, swap)

    def _swap_levels(self, out: np.ndarray, values: np.ndarray, swap: Swap) -> None:
        for new, old in enumerate(self.orders[swap]):
            out[:, new] = values[:, old]
