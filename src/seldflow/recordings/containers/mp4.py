"""The boxes of MP4 and QuickTime files that describe their tracks."""

import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_PARENTS = (b"moov", b"trak", b"mdia", b"minf", b"stbl")
_DESCRIPTIONS = (b"stsd", b"uuid")
_LARGEST = 1 << 20


def track_descriptions(path: Path) -> bytes:
    """The sample descriptions and extension boxes of all tracks, end to end. Other files have none."""
    with path.open("rb") as stream:
        return b"".join(_descriptions(stream, 0, stream.seek(0, os.SEEK_END), _PARENTS))


def find_box(descriptions: bytes, name: bytes) -> bytes | None:
    """The content of the first box of that name."""
    at = descriptions.find(name, 4)
    size = int.from_bytes(descriptions[at - 4 : at])
    return descriptions[at + 4 : at - 4 + size] if at > 0 and 8 <= size <= len(descriptions) else None


def _descriptions(stream: BinaryIO, position: int, end: int, parents: tuple[bytes, ...]) -> Iterator[bytes]:
    while position + 16 <= end:
        stream.seek(position)
        size, name, large_size = struct.unpack(">I4sQ", stream.read(16))
        start, size = (position + 16, large_size) if size == 1 else (position + 8, size)
        if not start <= position + size <= end:
            return
        position += size
        if name in parents[:1]:
            yield from _descriptions(stream, start, position, parents[1:])
        elif name in _DESCRIPTIONS and parents != _PARENTS:
            stream.seek(start)
            yield stream.read(min(position - start, _LARGEST))
