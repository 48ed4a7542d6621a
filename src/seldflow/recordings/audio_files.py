"""Reading and writing audio, in blocks, at any rate and in any format that libsndfile or FFmpeg knows."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import soundfile
import soxr

from seldflow.config.arrays import MAX_MICROPHONES
from seldflow.errors import SeldflowError
from seldflow.files.atomic import atomic
from seldflow.recordings.containers.conventions import settle_convention
from seldflow.recordings.containers.opening import AudioFile, open_whole
from seldflow.spatial.channels import CONVENTIONS, N_CHANNELS, to_acn_sn3d
from seldflow.spatial.timing import MAX_DURATION_S, SAMPLE_RATE


@contextmanager
def open_audio(path: Path) -> Iterator[AudioFile]:
    """Open a file that is whole and within the limit on duration."""
    if not path.is_file():
        raise SeldflowError(f"{path}: {'is a folder. Name its files' if path.is_dir() else 'no such file'}.")
    try:
        with ExitStack() as stack:
            file = open_whole(path, stack)
            if file.frames > MAX_DURATION_S * file.samplerate:
                raise SeldflowError(f"{path}: is longer than the limit of {MAX_DURATION_S // 3600} hours.")
            yield file
    except UnicodeEncodeError as error:
        raise SeldflowError(f"{path!a}: its name is not valid UTF-8. Rename it.") from error
    except soundfile.LibsndfileError as error:
        raise SeldflowError(
            f"{path}: is damaged, and cannot be read ({error.error_string}). Copy it again."
        ) from error


def check_channels(path: Path, channels: int, audio_format: str) -> None:
    if audio_format == "foa":
        fits = channels >= N_CHANNELS and math.isqrt(channels) ** 2 == channels
        allowed = "4, or 9, 16 and so on for higher orders"
    else:
        fits, allowed = 2 <= channels <= MAX_MICROPHONES, f"2 to {MAX_MICROPHONES}"
    if not fits:
        raise SeldflowError(f"{path}: has {channels} channel(s), and {audio_format.upper()} needs {allowed}.")


def has_head_locked_stereo(channels: int) -> bool:
    """Whether that many may be ambisonics followed by two channels with no direction, as in 360 video."""
    return channels >= N_CHANNELS + 2 and math.isqrt(channels - 2) ** 2 == channels - 2


def channels_read(file: AudioFile, audio_format: str) -> int:
    """The first order of ambisonics, and every microphone."""
    return N_CHANNELS if audio_format == "foa" else file.channels


def convention_of(file: AudioFile, audio_format: str, ambisonics: str) -> str:
    """What the file's first four channels are read as. A file that is not in `audio_format` is refused."""
    if ambisonics not in ("auto", *CONVENTIONS):
        raise SeldflowError(f"Unknown ambisonics {ambisonics!r}. Use auto, acn-sn3d, acn-n3d or fuma.")
    if not (audio_format == "foa" and file.declared and has_head_locked_stereo(file.channels)):
        check_channels(file.path, file.channels, audio_format)
    return settle_convention(file.path, file.declared, audio_format, ambisonics)


def length_at_sample_rate(file: AudioFile) -> int:
    return file.frames * SAMPLE_RATE // file.samplerate


def stream_spatial(
    file: AudioFile,
    audio_format: str,
    ambisonics: str = "auto",
    block: int = 1 << 17,
    rate: int = SAMPLE_RATE,
) -> Iterator[np.ndarray]:
    """Blocks (samples, channels) at `rate`: float32, or int16 where the file needs no conversion."""
    path, convention = file.path, convention_of(file, audio_format, ambisonics)
    channels, resampler = channels_read(file, audio_format), None
    if file.samplerate != rate:
        resampler = soxr.ResampleStream(file.samplerate, rate, channels)
    as_stored = file.subtype == "PCM_16" and not resampler and convention == "acn-sn3d"
    for start in range(0, file.frames, block):
        wanted = min(block, file.frames - start)
        samples = file.read(wanted, "int16" if as_stored else "float32", always_2d=True)[:, :channels]
        if len(samples) < wanted:
            raise SeldflowError(f"{path}: is truncated at {start / file.samplerate:.0f} s. Copy it again.")
        if not as_stored and not np.isfinite(samples).all():
            at_s = (start + np.isfinite(samples).all(axis=1).argmin()) / file.samplerate
            raise SeldflowError(f"{path}: has a NaN or infinite sample at {at_s:.2f} s. Export it again.")
        samples = np.ascontiguousarray(to_acn_sn3d(samples, convention))
        yield resampler.resample_chunk(samples, last=start + block >= file.frames) if resampler else samples


def as_float(samples: np.ndarray) -> np.ndarray:
    return samples * np.float32(1 / 32768) if samples.dtype == np.int16 else samples


def read_spatial(path: Path, audio_format: str, ambisonics: str = "auto") -> np.ndarray:
    """A whole recording in the format "foa" or "mic", as float32 (samples, channels) at 24 kHz."""
    with open_audio(path) as file:
        blocks = [as_float(block) for block in stream_spatial(file, audio_format, ambisonics)]
        nothing = np.empty((0, channels_read(file, audio_format)), np.float32)
        return np.concatenate([nothing, *blocks])[: length_at_sample_rate(file)]


def write_audio(path: Path, audio: np.ndarray, rate: int = SAMPLE_RATE) -> None:
    """Write float audio (samples, channels) in 16 bits, on the scale that reading uses."""
    samples = np.clip(np.rint(audio * np.float32(32768)), -32768, 32767).astype(np.int16)
    with atomic(path) as partial:
        soundfile.write(partial, samples, rate, subtype="PCM_16")
