"""Opening an audio file so that all of its samples are read, and nothing else."""

import io
import struct
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import soundfile

from seldflow.errors import SeldflowError
from seldflow.recordings.containers import declarations
from seldflow.recordings.containers.chunks import ChunkedFile
from seldflow.recordings.containers.conventions import Declaration
from seldflow.recordings.containers.extent import Extent, find_extent
from seldflow.recordings.containers.mp4 import track_descriptions
from seldflow.recordings.containers.streams import check_stream, promised_mp3_length

_UNKNOWN_LENGTH = (1 << 63) - 1


class AudioFile(soundfile.SoundFile):
    path: Path
    declared: Sequence[Declaration] = ()
    mended = False
    """Whether libsndfile alone would have read other samples, or none."""


class _Stretch(io.RawIOBase):
    """Part of a file, as a file."""

    def __init__(self, stream: BinaryIO, start: int, size: int) -> None:
        self._stream, self._start, self._size, self._position = stream, start, size, 0

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._stream.seek(self._start + self._position)
        content = self._stream.read(max(min(len(buffer), self._size - self._position), 0))
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)


def open_whole(path: Path, stack: ExitStack) -> AudioFile:
    """The file stays open for as long as `stack` does."""
    try:
        stream = stack.enter_context(path.open("rb"))
        chunked = ChunkedFile.recognise(stream)
        if chunked and (extent := find_extent(path, chunked)):
            file = _open_chunked(path, stream, extent, stack)
            file.declared = [*file.declared, *declarations.declared_in_chunks(extent.metadata)]
            if file.comment == declarations.ENCODED_COMMENT:
                file.declared = [*file.declared, Declaration("that it was encoded to FOA", ("acn-sn3d",))]
        else:
            check_stream(path, stream)
            file = _open_stream(path, stream, stack)
    except (struct.error, IndexError) as error:
        raise SeldflowError(f"{path}: its header is damaged. Copy or export it again.") from error
    except OSError as error:
        raise SeldflowError(f"{path}: cannot be read ({error.strerror}).") from error
    file.path = path
    return file


def _open_plainly(path: Path, stack: ExitStack) -> AudioFile | None:
    try:
        return stack.enter_context(AudioFile(path))
    except (soundfile.LibsndfileError, TypeError):  # the latter for the suffix .raw
        return None


def _open_chunked(path: Path, stream: BinaryIO, extent: Extent, stack: ExitStack) -> AudioFile:
    file, encoding = _open_plainly(path, stack), extent.encoding
    if encoding is None:
        if file is not None and extent.size and not file.frames:
            raise SeldflowError(f"{path}: its header is unfinished. Convert it to uncompressed audio.")
        return _open_decoded(path, stack) if file is None else file
    if file is not None and file.frames == extent.size // (encoding.channels * encoding.width):
        return file
    samples, endian = _Stretch(stream, extent.start, extent.size), "BIG" if encoding.big_endian else "LITTLE"
    file = AudioFile(samples, "r", encoding.rate, encoding.channels, encoding.subtype, endian, "RAW")
    file.mended = True
    return stack.enter_context(file)


def _open_stream(path: Path, stream: BinaryIO, stack: ExitStack) -> AudioFile:
    file = _open_plainly(path, stack)
    if file is None or file.frames == _UNKNOWN_LENGTH or _is_underestimated(path, stream, file):
        return _open_decoded(path, stack)
    if file.format == "FLAC" and file.frames:
        try:
            file.seek(file.frames - 1)
            file.seek(0)
        except soundfile.LibsndfileError as error:
            raise SeldflowError(
                f"{path}: is truncated: its last samples are missing. Copy it again."
            ) from error
    if file.subtype == "OPUS":
        stream.seek(0)
        file.declared = list(declarations.declared_in_opus(stream.read(512)))
    return file


def _is_underestimated(path: Path, stream: BinaryIO, file: AudioFile) -> bool:
    """For an MP3 file with no table of contents, libsndfile guesses the length, and stops there."""
    if file.format != "MP3" or promised_mp3_length(stream):
        return False
    from seldflow.recordings.containers.ffmpeg import HEADER_SLACK_S, whole_length_s

    return file.frames / file.samplerate < whole_length_s(path) - HEADER_SLACK_S


def _open_decoded(path: Path, stack: ExitStack) -> AudioFile:
    from seldflow.recordings.containers.ffmpeg import DecodedSound

    sound = stack.enter_context(DecodedSound(path))
    file = stack.enter_context(AudioFile(sound, "r", sound.rate, sound.channels, "FLOAT", "CPU", "RAW"))
    file.declared = [
        *declarations.declared_in_mp4(track_descriptions(path)),
        *declarations.declared_in_opus(sound.codec_header),
    ]
    file.mended = True
    return file
