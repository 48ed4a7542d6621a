"""Log-mel with intensity vectors, log-mel with GCC-PHAT, and SALSA-lite, as the DCASE baselines define them.

Audio is streamed through blocks of frames small enough to stay in the processor's cache, so the output is
the only large array.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from seldflow.audio import filters, kernels
from seldflow.audio.filters import MAX_LAG, N_BINS, N_FFT, N_MELS
from seldflow.audio.swapping import SALSA_BINS, SALSA_PHASE_BINS, SALSA_RAD_PER_M
from seldflow.config.features import AUDIO_FORMAT, FEATURE_SHAPE
from seldflow.errors import SeldflowError
from seldflow.recordings.audio_files import AudioFile, length_at_sample_rate, open_audio, stream_spatial
from seldflow.runtime.threads import one_blas_thread
from seldflow.spatial.timing import FEATURE_HOP, LABEL_HOP

_BLOCK_FRAMES = 16  # with more, OpenCV splits the FFTs over threads and takes twice the processor time
_MIN_POWER = np.float32(1e-10)
DYNAMIC_RANGE_DB = 80
_WINDOW, _MEL_BANDS, (_COS, _SIN) = filters.hann_window(), filters.mel_bands(), filters.lag_bases()


class Features(NamedTuple):
    values: np.ndarray
    """float32 (time, channel, bin), unnormalised."""
    last_lag: np.ndarray | None
    """For GCC, (time, 6) at lag +32, which channel swapping needs."""


def extract_features(path: str | Path, kind: str = "foa-iv", *, ambisonics: str = "auto") -> np.ndarray:
    """The float32 features (time, channel, bin) of an audio file, 50 frames a second, unnormalised.

    `kind` is "foa-iv", "mic-gcc" or "salsa-lite". `ambisonics` is "acn-sn3d", "acn-n3d" or "fuma";
    "auto" takes what the file declares, and otherwise the first.
    """
    return read_features(Path(path), kind, ambisonics).values


def read_features(path: Path, kind: str, ambisonics: str = "auto") -> Features:
    with open_audio(path) as file:
        return compute_features(*spatial_blocks(file, kind, ambisonics), kind)


def spatial_blocks(file: AudioFile, kind: str, ambisonics: str) -> tuple[Iterator[np.ndarray], int]:
    """The audio that a kind of features is made from, and its length in samples."""
    if kind not in FEATURE_SHAPE:
        raise SeldflowError(f"Unknown feature kind {kind!r}. Use {', '.join(FEATURE_SHAPE)}.")
    n_samples = length_at_sample_rate(file)
    if n_samples < LABEL_HOP:
        raise SeldflowError(f"{file.path}: is shorter than one label frame of 0.1 s.")
    return stream_spatial(file, AUDIO_FORMAT[kind], ambisonics), n_samples


def compute_features(blocks: Iterable[np.ndarray], n_samples: int, kind: str) -> Features:
    """From consecutive blocks (samples, 4) of int16 or float32 audio at 24 kHz."""
    values = np.empty((n_samples // FEATURE_HOP, *FEATURE_SHAPE[kind]), np.float32)
    last_lag = compute_in_pieces(blocks, len(values), kind, values, lambda _start, _piece: None)
    if has_floor(kind):
        raise_to_floor(values, peak_levels(values))
    return Features(values, last_lag)


@one_blas_thread()  # faster for such small matrices, and the same bits on any number of cores
def compute_in_pieces(
    blocks: Iterable[np.ndarray],
    n_frames: int,
    kind: str,
    buffer: np.ndarray,
    take: Callable[[int, np.ndarray], None],
) -> np.ndarray | None:
    """Fill `buffer` again and again with features that lack their floor. Returns `Features.last_lag`.

    `take` gets the first frame's number and the filled part each time.
    """
    last_lag = np.empty((n_frames, 6), np.float32) if kind == "mic-gcc" else None
    scratch = np.empty((3, _BLOCK_FRAMES * 7 * N_BINS), np.float32)
    start = 0
    for place, spectra in _spectra(blocks, n_frames):
        if place.stop - start > len(buffer):
            take(start, buffer[: place.start - start])
            start = place.start
        out = buffer[place.start - start : place.stop - start]
        if kind == "foa-iv":
            _foa_block(spectra, out, scratch)
        elif last_lag is not None:
            _gcc_block(spectra, out, last_lag[place], scratch)
        else:
            _salsa_block(spectra, out)
    take(start, buffer[: n_frames - start])
    return last_lag


def has_floor(kind: str) -> bool:
    """Whether levels are held within a range below the loudest of the whole recording."""
    return kind != "salsa-lite"


def peak_levels(values: np.ndarray) -> np.ndarray:
    """The highest level (4, 1) of each log-mel channel, in dB."""
    return values[:, :4].max(axis=0).max(axis=1, keepdims=True)


def raise_to_floor(values: np.ndarray, peak_db: np.ndarray) -> None:
    np.maximum(values[:, :4], peak_db - DYNAMIC_RANGE_DB, out=values[:, :4])


def _spectra(blocks: Iterable[np.ndarray], n_frames: int) -> Iterator[tuple[slice, np.ndarray]]:
    """The STFT in pieces, complex64 (frame, 4, bin). Frame t spans hops t - 1 and t; hop -1 is silence."""
    frames = np.zeros((_BLOCK_FRAMES, 4, N_FFT), np.float32)
    spectra = np.zeros((_BLOCK_FRAMES, 4, N_BINS), np.complex64)
    done, rest = 0, None
    for block in blocks:
        samples = np.concatenate([np.zeros((FEATURE_HOP, 4), block.dtype) if rest is None else rest, block])
        scale = np.float32(1 / 32768 if samples.dtype == np.int16 else 1)
        while count := min(len(samples) // FEATURE_HOP - 1, _BLOCK_FRAMES, n_frames - done):
            kernels.cut_frames(samples.reshape(-1), scale, _WINDOW, frames[:count])
            _transform(frames[:count], spectra[:count])
            yield slice(done, done + count), spectra[:count]
            samples, done = samples[count * FEATURE_HOP :], done + count
        rest = samples
    assert done == n_frames


def _transform(frames: np.ndarray, spectra: np.ndarray) -> None:
    """OpenCV's real FFT is three times as fast as SciPy's. It packs its result as Re 0, Re 1, Im 1 and
    so on. Written one place in, that is the usual complex layout once Re 0 has been moved back."""
    pairs = spectra.view(np.float32).reshape(-1, 2 * N_BINS)
    cv2.dft(frames.reshape(-1, N_FFT), pairs[:, 1:-1], cv2.DFT_ROWS)
    pairs[:, 0], pairs[:, 1] = pairs[:, 1], 0


def _to_mels(per_bin: np.ndarray, out: np.ndarray) -> np.ndarray:
    """From (frame, channel, bin) into a contiguous (frame, channel, mel)."""
    for bins, mels, weights in _MEL_BANDS:
        np.matmul(per_bin.reshape(-1, N_BINS)[:, bins], weights, out=out.reshape(-1, N_MELS)[:, mels])
    return out


def _view(buffer: np.ndarray, frames: int, channels: int) -> np.ndarray:
    return buffer[: frames * channels * N_BINS].reshape(frames, channels, N_BINS)


def _project(per_bin: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """(frame, channel, bin) @ (bin, n) as a single matrix product."""
    return (per_bin.reshape(-1, N_BINS) @ matrix).reshape(*per_bin.shape[:2], -1)


def _decibels(power: np.ndarray, out: np.ndarray) -> None:
    floored = np.maximum(power, _MIN_POWER)
    np.multiply(np.log10(floored, out=floored), 10, out=out)


def _foa_block(spectra: np.ndarray, out: np.ndarray, scratch: np.ndarray) -> None:
    per_bin = _view(scratch[0], len(out), 7)
    kernels.power_and_intensity(spectra.view(np.float32), per_bin)
    _to_mels(per_bin, out)
    _decibels(out[:, :4], out[:, :4])


def _gcc_block(spectra: np.ndarray, out: np.ndarray, last_lag: np.ndarray, scratch: np.ndarray) -> None:
    power, real, imag = (_view(buffer, len(out), n) for buffer, n in zip(scratch, (4, 6, 6), strict=True))
    kernels.power_and_phase_transform(spectra.view(np.float32), power, real, imag)
    _decibels(_to_mels(power, np.empty((len(out), 4, N_MELS), np.float32)), out[:, :4])
    # Lags +n and -n share their cosine and sine sums, and differ in a sign.
    even, odd = _project(real, _COS), _project(imag, _SIN)
    out[:, 4:, MAX_LAG::-1] = even + odd
    positive = even - odd
    out[:, 4:, MAX_LAG:], last_lag[:] = positive[..., :-1], positive[..., -1]


def _salsa_block(spectra: np.ndarray, out: np.ndarray) -> None:
    kept = spectra[..., SALSA_BINS]
    _decibels(kept.real**2 + kept.imag**2, out[:, :4])
    low = kept[..., :SALSA_PHASE_BINS]
    out[:, 4:, :SALSA_PHASE_BINS] = np.angle(low[:, 1:] * low[:, :1].conj()) / SALSA_RAD_PER_M
    out[:, 4:, SALSA_PHASE_BINS:] = 0
