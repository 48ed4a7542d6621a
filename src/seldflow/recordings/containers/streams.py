"""Signs of a cut in files without chunks, which libsndfile would read as shorter ones."""

import os
import re
import struct
from pathlib import Path
from typing import BinaryIO

from seldflow.errors import SeldflowError
from seldflow.recordings.containers.extent import joined, truncated

_OGG_PAGE = struct.Struct("<4sxB8xII4xB")
_FIRST_PAGE, _LAST_PAGE = 2, 4
_SPHERE_FIELD = re.compile(rb"^(?:sample_count|channel_count|sample_n_bytes) -\w+ (\d+)", re.M)


def check_stream(path: Path, stream: BinaryIO) -> None:
    length = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    opening = stream.read(1024)
    if opening.startswith(b"OggS"):
        _check_ogg(path, stream, length)
    elif (promised := _promised_length(stream, opening)) and length < promised:
        raise truncated(path, length, promised)


def _promised_length(stream: BinaryIO, opening: bytes) -> int | None:
    if opening.startswith(b".snd"):
        start, size = struct.unpack_from(">II", opening, 4)
        return None if size == 0xFFFFFFFF else start + size
    if opening.startswith(b"NIST_1A") and b"embedded" not in opening:
        factors = [int(value) for value in _SPHERE_FIELD.findall(opening)]
        return 1024 + factors[0] * factors[1] * factors[2] if len(factors) == 3 else None
    return promised_mp3_length(stream)


def promised_mp3_length(stream: BinaryIO) -> int | None:
    """The bytes of audio according to the first frame, if that is a table of contents."""
    stream.seek(0)
    opening, start = stream.read(10), 0
    if opening.startswith(b"ID3"):
        start = 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(opening[6:])))
    stream.seek(start)
    frame = stream.read(64)
    if frame.startswith(b"\xff") and (found := re.search(rb"(?:Xing|Info)(.{12})", frame, re.S)):
        flags, _frames, size = struct.unpack(">III", found[1])
        return size if flags & 3 == 3 else None
    return None


def _check_ogg(path: Path, stream: BinaryIO, length: int) -> None:
    position, ended = 0, False
    expected: dict[int, int] = {}
    while position < length:
        stream.seek(position)
        head = stream.read(_OGG_PAGE.size).ljust(_OGG_PAGE.size, b"\0")
        magic, flags, serial, number, segments = _OGG_PAGE.unpack(head)
        if ended and magic != b"OggS":
            return  # tags or padding
        if ended and flags & _FIRST_PAGE:
            raise joined(path)
        position += _OGG_PAGE.size + segments + sum(stream.read(segments))
        if position > length:
            raise SeldflowError(f"{path}: is truncated, and ends within an Ogg page. Copy it again.")
        if magic != b"OggS" or number != expected.get(serial, number):
            raise SeldflowError(f"{path}: is damaged: part of its Ogg stream is missing. Copy it again.")
        expected[serial], ended = number + 1, bool(flags & _LAST_PAGE)
