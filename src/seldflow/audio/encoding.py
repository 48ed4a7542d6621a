"""A microphone array's recording as FOA, block by block."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy import fft

from seldflow.config.arrays import ArrayGeometry, canonical, check_microphones
from seldflow.errors import SeldflowError
from seldflow.files.atomic import atomic
from seldflow.recordings.audio_files import AudioFile, as_float, stream_spatial
from seldflow.recordings.containers.declarations import ENCODED_COMMENT
from seldflow.spatial.arrays import MicrophoneArray
from seldflow.spatial.channels import N_CHANNELS
from seldflow.spatial.encoding import encoder_for
from seldflow.spatial.timing import SAMPLE_RATE

_TRANSFORM_IN_FILTERS = 4
_TRANSFORMS_AT_ONCE = 4
LARGEST_WAV_BYTES = (1 << 32) - 1024


def stream_encoded(file: AudioFile, array: MicrophoneArray, rate: int = SAMPLE_RATE) -> Iterator[np.ndarray]:
    """Blocks (samples, 4) of float32 ACN/SN3D at `rate`, in time with the file."""
    check_microphones(file.path, file.channels, canonical(ArrayGeometry(**asdict(array))))
    filters = encoder_for(array, file.samplerate).filters
    block = _TRANSFORMS_AT_ONCE * (_TRANSFORM_IN_FILTERS - 1) * len(filters)
    microphones = map(as_float, stream_spatial(file, "mic", block=block, rate=file.samplerate))
    encoded = _filtered(microphones, filters)
    if rate == file.samplerate:
        yield from encoded
        return
    # Four channels are cheaper to resample than the array's.
    resampler = soxr.ResampleStream(file.samplerate, rate, N_CHANNELS)
    yield from map(resampler.resample_chunk, encoded)
    yield resampler.resample_chunk(np.empty((0, N_CHANNELS), np.float32), last=True)


def _filtered(blocks: Iterable[np.ndarray], filters: np.ndarray) -> Iterator[np.ndarray]:
    """Blocks (samples, in) through filters (tap, in, out), by overlap-save, less the filters' delay."""
    n_taps, n_inputs, _ = filters.shape
    size = _TRANSFORM_IN_FILTERS * n_taps
    hop = size - n_taps
    transfer = fft.rfft(filters, size, axis=0).astype(np.complex64)

    def convolve(samples: np.ndarray) -> np.ndarray:
        windows = np.lib.stride_tricks.sliding_window_view(samples, size, axis=0)[::hop].mT
        spectra = fft.rfft(windows, axis=1).swapaxes(0, 1)
        output = fft.irfft((spectra @ transfer).swapaxes(0, 1), axis=1)
        return output[:, n_taps:].reshape(-1, output.shape[2])

    waiting = np.zeros((n_taps // 2, n_inputs), np.float32)
    for block in blocks:
        waiting = np.concatenate([waiting, block])
        if len(waiting) >= size:
            yield (done := convolve(waiting))
            waiting = waiting[len(done) :]
    yield convolve(np.pad(waiting, ((0, size), (0, 0))))[: len(waiting) - n_taps // 2]


def write_foa(path: Path, blocks: Iterable[np.ndarray], rate: int, container: str) -> None:
    """In floats, as encoding may pass full scale. `container` is WAV, or RF64 for any length."""
    try:
        with (
            atomic(path) as partial,
            soundfile.SoundFile(partial, "w", rate, N_CHANNELS, "FLOAT", format=container) as file,
        ):
            file.comment = ENCODED_COMMENT
            for block in blocks:
                file.write(as_float(block))
    except soundfile.LibsndfileError as error:
        raise SeldflowError(
            f"{path}: cannot be made ({error.error_string}). Check the input, and that the disk has room."
        ) from error
