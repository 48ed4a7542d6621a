"""Features in bounded memory: those of a long recording pass through a file."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from math import prod
from pathlib import Path

import h5py
import numpy as np

from seldflow.audio import features
from seldflow.audio.features import Features, Sound
from seldflow.audio.kinds.base import BLOCK_FRAMES, FeatureKind
from seldflow.audio.kinds.choice import kind_of
from seldflow.errors import SeldflowError
from seldflow.recordings.audio_files import open_audio

IN_MEMORY_BYTES = 50_000_000
"""Enough for nine minutes of FOA features, and little enough for eight threads at once."""
PIECE_BYTES = 2_000_000


def spill_features(sound: Sound, kind: FeatureKind, open_file: Callable[[], h5py.File]) -> Features:
    """If the values are too many for memory, they are the new dataset "features" of `open_file()`."""
    frame_bytes = 4 * prod(kind.shape)
    if sound.n_frames * frame_bytes <= IN_MEMORY_BYTES:
        return features.compute_features(sound, kind)
    stored = open_file().create_dataset("features", (sound.n_frames, *kind.shape), np.float32)
    peak_db = np.full((kind.n_levels, 1), -np.inf, np.float32)
    lowest: list[tuple[slice, np.ndarray]] = []

    def take(start: int, piece: np.ndarray) -> None:
        place = slice(start, start + len(piece))
        if kind.has_floor:
            levels = piece[:, : kind.n_levels]
            np.maximum(peak_db, features.peak_levels(levels), out=peak_db)
            features.raise_to_floor(levels, peak_db)
            lowest.append((place, levels.min(axis=0).min(axis=1, keepdims=True)))
        stored[place] = piece

    buffer = np.empty((max(PIECE_BYTES // frame_bytes, BLOCK_FRAMES), *kind.shape), np.float32)
    last_lag = features.compute_in_pieces(sound, kind, buffer, take)
    # The floor only rises as louder sound comes. Pieces that it has overtaken since are written again.
    for place, lowest_db in lowest:
        if (lowest_db < peak_db - features.DYNAMIC_RANGE_DB).any():
            piece = stored[place]
            features.raise_to_floor(piece[:, : kind.n_levels], peak_db)
            stored[place] = piece
    return Features(stored, last_lag)


@contextmanager
def temporary_features(path: Path, kind: str | FeatureKind, ambisonics: str = "auto") -> Iterator[Features]:
    """A recording's features, whose values may only be sliced along time, and only within the context."""
    with ExitStack() as stack:

        def open_file() -> h5py.File:
            # With no name, the file goes even if the process is killed.
            nameless = stack.enter_context(tempfile.TemporaryFile())
            return stack.enter_context(h5py.File(nameless, "w"))

        try:
            with open_audio(path) as file:
                chosen = kind_of(kind)
                found = spill_features(features.sound_for(file, chosen, ambisonics), chosen, open_file)
        except OSError as error:
            raise SeldflowError(
                f"{path}: its features cannot be kept in {tempfile.gettempdir()} ({error.strerror}). "
                "Set TMPDIR to a folder on a larger disk."
            ) from error
        yield found
