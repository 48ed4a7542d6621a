"""A clip: mono sound of one class, with the frames in which it is active."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr

from seldflow.config.events import CutSettings
from seldflow.errors import SeldflowError
from seldflow.events.file_names import CONTAINER_SUFFIXES
from seldflow.recordings.audio_files import open_audio
from seldflow.spatial.timing import LABEL_RATE

CLIP_RATE = 32_000
"""PANNs hears up to 14 kHz, which the scenes' 24 kHz would cut off."""
CLIP_HOP = CLIP_RATE // LABEL_RATE
LONGEST_CLIP_S = 60
_TRIM_STEP = CLIP_RATE // 100
_FADE = CLIP_RATE // 200
_SILENT_POWER = 1e-8  # -80 dBFS: a few steps of 16-bit audio
_LONGEST_PAUSE_FRAMES = 2


@dataclass(frozen=True)
class Clip:
    name: str
    class_name: str
    """Empty for an interfering sound."""
    origins: tuple[str, ...]
    """The videos or files that it comes from. Clips that share one never straddle a split."""
    samples: np.ndarray


@dataclass(frozen=True)
class LeftOut:
    name: str
    class_name: str
    reason: str
    detail: str = ""


class Sound(NamedTuple):
    length_s: float
    mended: bool = False


def inspect_sound(path: Path) -> Sound:
    """What is known of a file without decoding it. One that is not whole is refused."""
    if path.suffix.lower() in CONTAINER_SUFFIXES:
        from seldflow.recordings.containers.ffmpeg import whole_length_s

        return Sound(whole_length_s(path))
    with open_audio(path) as file:
        return Sound(file.frames / file.samplerate, file.mended)


def read_mono(path: Path, start_s: float = 0.0, duration_s: float = LONGEST_CLIP_S) -> np.ndarray:
    """Float32 (samples,) at CLIP_RATE, from a file of any rate and channel count."""
    if path.suffix.lower() in CONTAINER_SUFFIXES:
        inspect_sound(path)
        audio, rate = decode_container(path, start_s, duration_s)
    else:
        with open_audio(path) as file:
            rate = file.samplerate
            file.seek(min(round(start_s * rate), file.frames))
            audio = file.read(round(duration_s * rate), "float32", always_2d=True)
    if not np.isfinite(audio).all():
        raise SeldflowError(f"{path}: has a NaN or infinite sample.")
    audio = audio - audio.sum(axis=0) / max(len(audio), 1)  # resampling would turn an offset into two thumps
    mono = audio @ np.full(audio.shape[1], 1 / audio.shape[1], np.float32)
    powers = np.einsum("sc,sc->c", audio, audio)
    if mono @ mono < 0.05 * powers.max():  # channels in opposite phase have cancelled
        mono = np.ascontiguousarray(audio[:, powers.argmax()])
    return mono if rate == CLIP_RATE else soxr.resample(mono, rate, CLIP_RATE)


def decode_container(path: Path, start_s: float, duration_s: float) -> tuple[np.ndarray, int]:
    import av

    from seldflow.recordings.containers.ffmpeg import open_sound

    blocks, position = [np.empty(0, np.float32)], 0
    first, last = round(start_s * CLIP_RATE), round((start_s + duration_s) * CLIP_RATE)
    with open_sound(path) as (container, _):
        resampler = av.AudioResampler("flt", "mono", CLIP_RATE)
        for frame in container.decode(audio=0):
            for block in resampler.resample(frame):
                wanted = slice(max(first - position, 0), max(last - position, 0))
                blocks.append(np.asarray(block.to_ndarray()[0, wanted], np.float32))
                position += block.samples
            if position >= last:
                break
    return np.concatenate(blocks)[:, None], CLIP_RATE


def unreadable(name: str, class_name: str, path: Path, error: SeldflowError) -> LeftOut:
    """The report goes into the cache, so it holds no path of this machine."""
    return LeftOut(name, class_name, "unreadable", str(error).removeprefix(f"{path}: "))


def _powers(samples: np.ndarray, hop: int) -> np.ndarray:
    blocks = np.pad(samples, (0, -len(samples) % hop)).reshape(-1, hop)
    return blocks.var(axis=1)


def activity(samples: np.ndarray, silence_db: float) -> np.ndarray:
    """Which 100 ms frames (frames,) sound. Pauses of up to 200 ms, as between syllables, count as sound."""
    powers = _powers(samples, CLIP_HOP)
    active = powers >= powers.max() * 10 ** (-silence_db / 10)
    loud = np.flatnonzero(active)
    for at in np.flatnonzero((np.diff(loud) > 1) & (np.diff(loud) <= _LONGEST_PAUSE_FRAMES + 1)):
        active[loud[at] : loud[at + 1]] = True
    return active


def trim(samples: np.ndarray, cut: CutSettings) -> np.ndarray | str:
    """The samples without offset or silent ends, faded in and out; or the reason why they are no clip."""
    if len(samples) < round(cut.shortest_s * CLIP_RATE):
        return "too short"
    samples = samples - samples.mean()
    powers = _powers(samples, _TRIM_STEP)
    if powers.max() < _SILENT_POWER:
        return "silent"
    loud = np.flatnonzero(powers >= _powers(samples, CLIP_HOP).max() * 10 ** (-cut.silence_db / 10))
    if not len(loud) or (loud[-1] + 1 - loud[0]) * _TRIM_STEP < round(cut.shortest_s * CLIP_RATE):
        return "too short"
    # The fades lie in the silence where there is some, so that they blunt no attack.
    return fade(samples[max(loud[0] * _TRIM_STEP - _FADE, 0) : (loud[-1] + 1) * _TRIM_STEP + _FADE])


def fade(samples: np.ndarray, length: int = _FADE) -> np.ndarray:
    """A copy that starts and ends at zero, so that it can be joined or mixed without a click."""
    length = min(length, len(samples) // 2)
    ramp = np.sin(np.linspace(0, np.pi / 2, length, dtype=np.float32)) ** 2
    faded = samples.copy()
    faded[:length] *= ramp
    faded[len(faded) - length :] *= ramp[::-1]
    return faded


def join(clips: Sequence[Clip]) -> Clip:
    return Clip(
        " + ".join(clip.name for clip in clips),
        clips[0].class_name,
        tuple(dict.fromkeys(origin for clip in clips for origin in clip.origins)),
        np.concatenate([clip.samples for clip in clips]),
    )


def read_event_file(name: str, class_name: str, path: Path, origin: str, cut: CutSettings) -> Clip | LeftOut:
    """A file that is one clip as a whole."""
    if (printable := name.encode(errors="replace").decode()) != name:
        return LeftOut(printable, class_name, "unreadable", "its name is not UTF-8. Rename it.")
    try:
        samples = trim(read_mono(path), cut)
    except SeldflowError as error:
        return unreadable(name, class_name, path, error)
    if isinstance(samples, str):
        return LeftOut(name, class_name, samples)
    return Clip(name, class_name, (origin,), samples)
