"""Features in bounded memory: those of a long recording pass through a file."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from math import prod
from pathlib import Path

import h5py
import numpy as np

from seldflow.audio import features
from seldflow.audio.features import Features
from seldflow.config.features import FEATURE_SHAPE
from seldflow.errors import SeldflowError
from seldflow.recordings.audio_files import AudioFile, open_audio
from seldflow.spatial.timing import FEATURE_HOP

IN_MEMORY_BYTES = 50_000_000
"""Enough for nine minutes of foa-iv, and little enough for eight threads at once."""
PIECE_BYTES = 2_000_000


def spill_features(
    sound: AudioFile, kind: str, ambisonics: str, open_file: Callable[[], h5py.File]
) -> Features:
    """If the values are too many for memory, they are the new dataset "features" of `open_file()`."""
    blocks, n_samples = features.spatial_blocks(sound, kind, ambisonics)
    n_frames, shape = n_samples // FEATURE_HOP, FEATURE_SHAPE[kind]
    frame_bytes = 4 * prod(shape)
    if n_frames * frame_bytes <= IN_MEMORY_BYTES:
        return features.compute_features(blocks, n_samples, kind)
    stored = open_file().create_dataset("features", (n_frames, *shape), np.float32)
    peak_db = np.full((4, 1), -np.inf, np.float32)
    lowest: list[tuple[slice, np.ndarray]] = []

    def take(start: int, piece: np.ndarray) -> None:
        place = slice(start, start + len(piece))
        if features.has_floor(kind):
            np.maximum(peak_db, features.peak_levels(piece), out=peak_db)
            features.raise_to_floor(piece, peak_db)
            lowest.append((place, piece[:, :4].min(axis=0).min(axis=1, keepdims=True)))
        stored[place] = piece

    buffer = np.empty((PIECE_BYTES // frame_bytes, *shape), np.float32)
    last_lag = features.compute_in_pieces(blocks, n_frames, kind, buffer, take)
    # The floor only rises as louder sound comes. Pieces that it has overtaken since are written again.
    for place, lowest_db in lowest:
        if (lowest_db < peak_db - features.DYNAMIC_RANGE_DB).any():
            piece = stored[place]
            features.raise_to_floor(piece, peak_db)
            stored[place] = piece
    return Features(stored, last_lag)


@contextmanager
def temporary_features(path: Path, kind: str, ambisonics: str = "auto") -> Iterator[Features]:
    """A recording's features, whose values may only be sliced along time, and only within the context."""
    with ExitStack() as stack:

        def open_file() -> h5py.File:
            # With no name, the file goes even if the process is killed.
            nameless = stack.enter_context(tempfile.TemporaryFile())
            return stack.enter_context(h5py.File(nameless, "w"))

        try:
            with open_audio(path) as sound:
                found = spill_features(sound, kind, ambisonics, open_file)
        except OSError as error:
            raise SeldflowError(
                f"{path}: its features cannot be kept in {tempfile.gettempdir()} ({error.strerror}). "
                "Set TMPDIR to a folder on a larger disk."
            ) from error
        yield found
