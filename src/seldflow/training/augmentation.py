"""Changes to a batch of unnormalised features (batch, time, channel, bin), made in place on its device."""

import numpy as np
import torch
from torch import Tensor

from seldflow.audio.kinds.base import FeatureKind
from seldflow.config.training import TrainingSettings

_MAX_TIME_MASK, _MAX_FREQUENCY_MASK = 0.05, 0.2
_EQUALIZER_POINTS = 6


def augment(
    features: Tensor, fill: Tensor, kind: FeatureKind, settings: TrainingSettings, rng: np.random.Generator
) -> float:
    """Returns mixup's weight of a clip against the one before. `fill` (channel, bin) is the audio's mean."""
    audio = features[:, :, : len(fill)]
    if settings.frequency_shift:
        _shift(audio[:, :, : kind.n_shifted], settings.frequency_shift, rng)
    if settings.equalizer_db:
        _equalize(audio[:, :, : kind.n_levels], settings.equalizer_db, rng)
    for axis, count, most in (
        (1, settings.time_masks, _MAX_TIME_MASK),
        (3, settings.frequency_masks, _MAX_FREQUENCY_MASK),
    ):
        if count:
            audio.copy_(torch.where(_stripes(audio, axis, count, most, rng), fill, audio))
    if not settings.mixup_alpha:
        return 1.0
    weight = float(rng.beta(settings.mixup_alpha, settings.mixup_alpha))
    features.lerp_(features.roll(1, 0), 1 - weight)
    return weight


def _beside(audio: Tensor, values: np.ndarray, axis: int) -> Tensor:
    """`values` (batch, n) on the audio's device, shaped to run along one of its axes."""
    shape = [len(audio), 1, 1, 1]
    shape[axis] = -1
    return torch.from_numpy(values).view(shape).to(audio.device, non_blocking=True)


def _shift(audio: Tensor, most: int, rng: np.random.Generator) -> None:
    bins = audio.shape[3]
    origins = (np.arange(bins) + rng.integers(-most, most + 1, (len(audio), 1))).clip(0, bins - 1)
    audio.copy_(audio.gather(3, _beside(audio, origins, 3).expand(audio.shape)))


def _equalize(spectra: Tensor, most_db: float, rng: np.random.Generator) -> None:
    """One smooth curve for all channels of a clip, which leaves directions as they are."""
    places = np.linspace(0, _EQUALIZER_POINTS - 1, spectra.shape[3])
    triangles = np.maximum(1 - np.abs(places - np.arange(_EQUALIZER_POINTS)[:, None]), 0)
    gains_db = rng.uniform(-most_db, most_db, (len(spectra), _EQUALIZER_POINTS)) @ triangles
    spectra += _beside(spectra, gains_db.astype(np.float32), 3)


def _stripes(audio: Tensor, axis: int, count: int, most: float, rng: np.random.Generator) -> Tensor:
    size = audio.shape[axis]
    widths = rng.integers(0, int(size * most) + 1, (len(audio), count, 1))
    inside = np.arange(size) - rng.integers(0, size - widths + 1)
    return _beside(audio, np.any((inside >= 0) & (inside < widths), axis=1), axis)
