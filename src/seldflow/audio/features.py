"""From audio to features of any kind.

Audio is streamed through blocks of frames small enough to stay in the processor's cache, so the output is
the only large array.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from seldflow.audio import filters, kernels
from seldflow.audio.filters import N_BINS, N_FFT
from seldflow.audio.kinds.base import BLOCK_FRAMES, FeatureKind
from seldflow.audio.kinds.choice import kind_of
from seldflow.config.arrays import ArrayChoice, check_microphones
from seldflow.config.features import FOA_IV
from seldflow.errors import SeldflowError
from seldflow.recordings.audio_files import AudioFile, length_at_sample_rate, open_audio, stream_spatial
from seldflow.runtime.threads import one_blas_thread
from seldflow.spatial.timing import FEATURE_HOP, LABEL_HOP, SAMPLE_RATE

DYNAMIC_RANGE_DB = 80
_FFT_ROWS = 64  # with more, OpenCV splits the FFTs over threads and takes twice the processor time
_WINDOW = filters.hann_window()


class Features(NamedTuple):
    values: np.ndarray
    """float32 (time, channel, bin), unnormalised."""
    last_lag: np.ndarray | None
    """For STARSS's GCC, (time, pair) at lag +32, which channel swapping needs."""


class Sound(NamedTuple):
    blocks: Iterable[np.ndarray]
    """Consecutive blocks (samples, channels) of int16 or float32 audio at 24 kHz."""
    n_samples: int
    recorded_rate_hz: int = SAMPLE_RATE

    @property
    def n_frames(self) -> int:
        return self.n_samples // FEATURE_HOP


def extract_features(
    path: str | Path,
    kind: str = FOA_IV,
    *,
    ambisonics: str = "auto",
    array: ArrayChoice | dict[str, Any] | None = None,
) -> np.ndarray:
    """The float32 features (time, channel, bin) of an audio file, 50 frames a second, unnormalised.

    `kind` is foa-iv, mic-gcc, salsa-lite or `module:Class`. `ambisonics` is "acn-sn3d", "acn-n3d" or "fuma";
    "auto" takes what the file declares, and otherwise the first. `array` is what recorded the file, as a
    dataset's `array`: it is encoded for foa-iv. Without one, MIC features are the official ones of STARSS.
    """
    with open_audio(Path(path)) as file:
        chosen = kind_of(kind, array, file.channels)
        return compute_features(sound_for(file, chosen, ambisonics), chosen).values


def sound_for(file: AudioFile, kind: FeatureKind, ambisonics: str, *, encoded: bool = False) -> Sound:
    """The audio that a kind of features is made from. An array's file is raw, unless it is `encoded`."""
    n_samples = length_at_sample_rate(file)
    if n_samples < LABEL_HOP:
        raise SeldflowError(f"{file.path}: is shorter than one label frame of 0.1 s.")
    if kind.array and not encoded:
        check_microphones(file.path, file.channels, kind.array)
        if kind.audio_format == "foa":
            return Sound(_encoded(file, kind), n_samples, file.samplerate)
        if file.channels != kind.n_channels:
            raise SeldflowError(
                f"{file.path}: has {file.channels} channel(s), and the model's array has {kind.n_channels}. "
                "Give a recording of the array that it was trained for."
            )
    return Sound(stream_spatial(file, kind.audio_format, ambisonics), n_samples, file.samplerate)


def _encoded(file: AudioFile, kind: FeatureKind) -> Iterator[np.ndarray]:
    from seldflow.audio.encoding import stream_encoded  # SciPy takes longer to import than a file to read

    if not kind.microphones:
        raise SeldflowError(
            f"{file.path}: {kind.name} needs FOA, and an array of unknown geometry cannot be encoded. Give "
            "its geometry."
        )
    return stream_encoded(file, kind.microphones)


def compute_features(sound: Sound, kind: FeatureKind) -> Features:
    values = np.empty((sound.n_frames, *kind.shape), np.float32)
    last_lag = compute_in_pieces(sound, kind, values, lambda _start, _piece: None)
    if kind.has_floor:
        levels = values[:, : kind.n_levels]
        raise_to_floor(levels, peak_levels(levels))
    return Features(values, last_lag)


@one_blas_thread()  # faster for such small matrices, and the same bits on any number of cores
def compute_in_pieces(
    sound: Sound, kind: FeatureKind, buffer: np.ndarray, take: Callable[[int, np.ndarray], None]
) -> np.ndarray | None:
    """Fill `buffer` again and again with features that lack their floor. Returns `Features.last_lag`.

    `take` gets the first frame's number and the filled part each time.
    """
    last_lag = np.empty((sound.n_frames, kind.n_last_lags), np.float32) if kind.n_last_lags else None
    fill, start = kind.filler(sound.recorded_rate_hz), 0
    for place, spectra in _spectra(sound.blocks, sound.n_frames, kind.n_channels):
        if place.stop - start > len(buffer):
            take(start, buffer[: place.start - start])
            start = place.start
        out = buffer[place.start - start : place.stop - start]
        fill(spectra, out, None if last_lag is None else last_lag[place])
    take(start, buffer[: sound.n_frames - start])
    return last_lag


def peak_levels(levels: np.ndarray) -> np.ndarray:
    """The highest (channel, 1) of levels (time, channel, bin) in dB."""
    return levels.max(axis=0).max(axis=1, keepdims=True)


def raise_to_floor(levels: np.ndarray, peak_db: np.ndarray) -> None:
    np.maximum(levels, peak_db - DYNAMIC_RANGE_DB, out=levels)


def _spectra(
    blocks: Iterable[np.ndarray], n_frames: int, channels: int
) -> Iterator[tuple[slice, np.ndarray]]:
    """The STFT in pieces, complex64 (frame, channel, bin). Frame t spans hops t - 1 and t; hop -1 is zero."""
    frames = np.zeros((BLOCK_FRAMES, channels, N_FFT), np.float32)
    spectra = np.zeros((BLOCK_FRAMES, channels, N_BINS), np.complex64)
    cut_frames, done, rest = kernels.frame_cutter(channels == 4), 0, None
    for block in blocks:
        before = np.zeros((FEATURE_HOP, channels), block.dtype) if rest is None else rest
        samples = np.concatenate([before, block])
        scale = np.float32(1 / 32768 if samples.dtype == np.int16 else 1)
        while count := min(len(samples) // FEATURE_HOP - 1, BLOCK_FRAMES, n_frames - done):
            cut_frames(samples.reshape(-1), scale, _WINDOW, frames[:count])
            _transform(frames[:count], spectra[:count])
            yield slice(done, done + count), spectra[:count]
            samples, done = samples[count * FEATURE_HOP :], done + count
        rest = samples
    assert done == n_frames


def _transform(frames: np.ndarray, spectra: np.ndarray) -> None:
    """OpenCV's real FFT is three times as fast as SciPy's. It packs its result as Re 0, Re 1, Im 1 and
    so on. Written one place in, that is the usual complex layout once Re 0 has been moved back."""
    pairs = spectra.view(np.float32).reshape(-1, 2 * N_BINS)
    rows = frames.reshape(-1, N_FFT)
    for start in range(0, len(rows), _FFT_ROWS):
        cv2.dft(rows[start : start + _FFT_ROWS], pairs[start : start + _FFT_ROWS, 1:-1], cv2.DFT_ROWS)
    pairs[:, 0], pairs[:, 1] = pairs[:, 1], 0
