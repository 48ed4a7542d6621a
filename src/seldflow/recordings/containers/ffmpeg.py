"""Sound that libsndfile cannot decode, such as that of MP4 and Matroska files."""

import io
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from seldflow.errors import SeldflowError
from seldflow.recordings.containers.extent import truncated

HEADER_SLACK_S = 0.25
_FORMATS = "mov,matroska,avi,asf,flv,mpeg,mpegts,mxf,ogg,caf,flac,mp3,aac,ac3,eac3,amr,wv,ape,tta"
"""FFmpeg also opens playlists, which name other files."""
_ESTIMATED_LENGTH = ("mp3", "aac", "ac3", "eac3", "amr", "mpeg", "mpegts")
_LONGEST_PADDING = 4096


def open_container(path: Path, options: dict[str, str] | None = None) -> InputContainer:
    # Before version 19, PyAV fails on tags that are not UTF-8 unless it is told otherwise.
    tags: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
    # An absolute path, because FFmpeg reads a name with a colon as a protocol.
    return av.open(str(path.absolute()), "r", container_options=options, **tags)


def seconds(ticks: int | None, stream: av.stream.Stream) -> float:
    return float(ticks * stream.time_base) if ticks and stream.time_base else 0.0


def promised_s(container: InputContainer, stream: av.stream.Stream) -> float | None:
    """A track's length by the header. The container's own may be that of a longer track."""
    if container.format.name == "avi" and stream.type == "video" and stream.frames:
        return seconds(stream.frames, stream)  # FFmpeg scales `duration` down in a cut file
    if "DURATION" in stream.metadata and "matroska" in container.format.name:
        hours, minutes, rest = map(float, stream.metadata["DURATION"].split(":"))
        return 3600 * hours + 60 * minutes + rest - seconds(stream.start_time, stream)
    return seconds(stream.duration, stream) or None


@contextmanager
def open_sound(path: Path) -> Iterator[tuple[InputContainer, av.AudioStream]]:
    """The first of the sound tracks with the most channels: cameras add a stereo mix to their ambisonics."""
    try:
        with open_container(path, {"format_whitelist": _FORMATS}) as container:
            if not (tracks := [track for track in container.streams.audio if track.codec_context]):
                raise SeldflowError(f"{path}: has no audio track that can be decoded.")
            track = max(tracks, key=lambda track: track.codec_context.channels)
            if container.format.name == "caf" and track.codec_context.name == "alac":
                # Its last packet has no padding, and FFmpeg would cut some off all the same.
                track.codec_context.options = {"flags2": "+skip_manual"}
            yield container, track
    except av.FFmpegError as error:
        raise SeldflowError(
            f"{path}: cannot be read as audio ({error.strerror}). If it is audio, it is truncated, damaged "
            "or unfinished. Copy or export it again."
        ) from error


def whole_length_s(path: Path) -> float:
    """The length of the sound, from its packets without decoding them. A cut file is refused."""
    with open_sound(path) as (container, track):
        length_s = 0.0
        for packet in container.demux(track):
            if packet.is_corrupt:
                raise SeldflowError(f"{path}: is truncated, and ends within a packet. Copy it again.")
            if packet.pts is not None:
                end = packet.pts + (packet.duration or 0) - (track.start_time or 0)
                length_s = max(length_s, seconds(end, track))
        promise_s = promised_s(container, track)
        if promise_s is None and len(container.streams) == 1:
            promise_s = (container.duration or 0) / av.time_base - seconds(track.start_time, track)
        is_exact = container.format.name not in _ESTIMATED_LENGTH
        if is_exact and promise_s and length_s < promise_s - HEADER_SLACK_S:
            raise truncated(path, length_s, promise_s)
        return length_s


class DecodedSound(io.RawIOBase):
    """A sound track as a file of interleaved float32 samples. It is decoded once to learn its length."""

    def __init__(self, path: Path) -> None:
        self._path, self._position = path, 0
        self._restart()
        whole_length_s(path)
        with open_sound(path) as (container, track):
            self.codec_header = bytes(track.codec_context.extradata or b"")
            shapes, frames = set(), 0
            for frame in container.decode(track):
                shapes.add((frame.sample_rate, frame.layout.nb_channels))
                frames += frame.samples
            if len(shapes) != 1:
                raise SeldflowError(f"{path}: has no sound of one rate and channel count. Export it again.")
            [(self.rate, self.channels)] = shapes
            padding = frames - round(seconds(track.duration, track) * self.rate)
            if "mp4" in container.format.name and 0 < padding < _LONGEST_PADDING:
                frames -= padding  # the encoder filled its last packet
        self._size = 4 * self.channels * frames

    def _restart(self) -> None:
        self._blocks, self._block, self._block_start = self._decode(), b"", 0

    def _decode(self) -> Generator[bytes, None, None]:
        with open_sound(self._path) as (container, track):
            for frame in container.decode(track):
                yield _interleaved(frame).tobytes()

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        target, done = memoryview(buffer), 0
        if self._position < self._block_start:
            self._restart()
        while done < len(target) and self._position < self._size:
            if part := self._block[self._position - self._block_start :][: len(target) - done]:
                target[done : done + len(part)] = part
                done, self._position = done + len(part), self._position + len(part)
            else:
                self._block_start, self._block = self._block_start + len(self._block), next(self._blocks)
        return done

    def close(self) -> None:
        self._blocks.close()
        super().close()


def _interleaved(frame: av.AudioFrame) -> np.ndarray:
    """Float32 (samples, channels). FFmpeg's own converter may mix channels whose layout it does not know."""
    stored = frame.to_ndarray()
    samples = stored.T if frame.format.is_planar else stored.reshape(frame.samples, -1)
    if samples.dtype.kind == "f":
        return samples.astype(np.float32)
    full_scale = 1 << 8 * samples.itemsize - 1
    return samples.astype(np.float32) / full_scale - (samples.dtype.kind == "u")
