"""The tagger protocol, and running one over clips."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import soxr

from seldflow.errors import SeldflowError
from seldflow.events.clips import CLIP_RATE
from seldflow.runtime.plugins import load_class

_BUILT_IN = {"cnn14": "seldflow.events.cnn14:Cnn14"}
_SAMPLES_PER_CALL = 1200 * CLIP_RATE


class Tagger(Protocol):
    """Built as `Class(weights=..., labels=..., precision=...)`; the two paths are None unless set.

    An optional attribute `runs_on`, from `runtime.devices.describe`, is recorded with the scores.
    """

    sample_rate: int
    ids: Sequence[str]
    """The AudioSet id of each output."""

    def __call__(self, clips: Sequence[np.ndarray]) -> np.ndarray:
        """Scores from 0 to 1 (clips, ids) for float32 mono clips of any lengths."""


def load_tagger(name: str, weights: Path | None, labels: Path | None, precision: str) -> Tagger:
    return load_class(name, _BUILT_IN, role="tagger")(weights=weights, labels=labels, precision=precision)


def tag_clips(tagger: Tagger, clips: Iterable[np.ndarray]) -> np.ndarray:
    """Scores (clips, ids) for clips at CLIP_RATE, with at most 20 minutes of them in memory."""
    scores, pending, size = [np.empty((0, len(tagger.ids)), np.float32)], [], 0
    for clip in clips:
        same_rate = tagger.sample_rate == CLIP_RATE
        pending.append(clip if same_rate else soxr.resample(clip, CLIP_RATE, tagger.sample_rate))
        if (size := size + len(clip)) >= _SAMPLES_PER_CALL:
            scores.append(_checked(tagger, pending))
            pending, size = [], 0
    return np.concatenate([*scores, _checked(tagger, pending)] if pending else scores)


def _checked(tagger: Tagger, clips: Sequence[np.ndarray]) -> np.ndarray:
    scores = np.asarray(tagger(clips), np.float32)
    name, shape = type(tagger).__qualname__, (len(clips), len(tagger.ids))
    if scores.shape != shape:
        raise SeldflowError(
            f"The tagger {name} returned the shape {scores.shape}, not (clips, ids) = {shape}."
        )
    if not ((scores >= 0) & (scores <= 1)).all():
        raise SeldflowError(f"The tagger {name} returned scores outside 0 to 1. Apply a sigmoid, in float32.")
    return scores
