"""The demo's tagger: compares a clip's spectrum with those of the generated classes."""

from collections.abc import Sequence

import numpy as np

from seldflow.demo.sounds import AUDIOSET_IDS, make_sound
from seldflow.spatial.timing import SAMPLE_RATE

_FRAME = 1024
_BAND_STARTS = np.unique(np.geomspace(4, 450, 16).astype(int))
_EXAMPLES = 6


def _profile(samples: np.ndarray) -> np.ndarray:
    """Band amplitudes, as a unit vector."""
    frames = np.pad(samples, (0, -len(samples) % _FRAME)).reshape(-1, _FRAME) * np.hanning(_FRAME)
    bands = np.add.reduceat((np.abs(np.fft.rfft(frames)) ** 2).mean(axis=0), _BAND_STARTS)
    return np.sqrt(bands / max(bands.sum(), 1e-20))


class Tagger:
    sample_rate = SAMPLE_RATE
    ids = AUDIOSET_IDS

    def __init__(self, **_files: object) -> None:
        rng = np.random.default_rng(0)
        examples = [
            [_profile(make_sound(n, 0.5, rng)) for _ in range(_EXAMPLES)] for n in range(len(self.ids))
        ]
        self._templates = np.array(examples)

    def __call__(self, clips: Sequence[np.ndarray]) -> np.ndarray:
        likeness = np.einsum("cb,teb->cte", np.array([_profile(clip) for clip in clips]), self._templates)
        return 1 / (1 + np.exp(-25 * (likeness.max(axis=2) - 0.8)))
