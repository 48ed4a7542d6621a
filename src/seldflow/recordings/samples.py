"""Finding audio files with the same samples, whatever their container, tags and sample type."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from seldflow.errors import SeldflowError
from seldflow.recordings.audio_files import open_audio

_STEPS = 32768
_ROUNDING = 2
"""In steps of 16 bits: how far two exports of one signal may lie apart."""
_SILENCE = 4
_BLOCK, _LONG_BLOCK = 4096, 1 << 16
_SINGLE_SAMPLES = 24


def fingerprint(path: Path) -> list[int] | None:
    """Rate, channels, length and place, then peaks and samples from the first block with sound.

    The search starts in the middle. None for a silent or unreadable file, which is a copy of nothing.
    """
    with suppress(SeldflowError), open_audio(path) as file:
        middle = file.frames // 2
        starts = [*range(middle, file.frames, _LONG_BLOCK), *range(0, middle, _LONG_BLOCK)]
        for start, length in [(middle, _BLOCK), *((start, _LONG_BLOCK) for start in starts)]:
            file.seek(start)
            block = _in_steps(file.read(length, "float32", always_2d=True))
            if np.abs(block).max(initial=0) >= _SILENCE:
                spread = block.ravel()[np.linspace(0, block.size - 1, _SINGLE_SAMPLES).astype(int)]
                values = np.rint([*block.max(axis=0), *block.min(axis=0), *spread]).astype(int).tolist()
                return [file.samplerate, file.channels, file.frames, start, *values]
    return None


def _in_steps(samples: np.ndarray) -> np.ndarray:
    return np.nan_to_num(samples).clip(-1, 1) * _STEPS


def have_same_samples(first: Path, second: Path) -> bool:
    """For files of one rate and shape."""
    with suppress(SeldflowError), open_audio(first) as one, open_audio(second) as other:
        for _ in range(0, one.frames, _LONG_BLOCK):
            ours, theirs = (_in_steps(file.read(_LONG_BLOCK, "float32")) for file in (one, other))
            if ours.shape != theirs.shape or np.abs(ours - theirs).max(initial=0) > _ROUNDING:
                return False
        return True
    return False


def likely_copies(fingerprints: Mapping[str, list[int]]) -> list[tuple[str, str]]:
    """The pairs of names whose fingerprints agree but for rounding."""
    by_shape = defaultdict(list)
    for name, values in fingerprints.items():
        by_shape[tuple(values[:4])].append(name)
    pairs = []
    for names in by_shape.values():
        names.sort(key=lambda name: (fingerprints[name][4], name))
        table = np.array([fingerprints[name][4:] for name in names])
        ends = np.searchsorted(table[:, 0], table[:, 0] + _ROUNDING + 1, "right")
        for row, end in enumerate(ends):
            close = np.abs(table[row + 1 : end] - table[row]).max(axis=1) <= _ROUNDING + 1
            pairs += [(names[row], names[row + 1 + other]) for other in np.flatnonzero(close)]
    return pairs
