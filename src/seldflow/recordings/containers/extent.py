"""Where the samples of a chunked file lie. libsndfile trusts sizes that recorders leave wrong."""

import re
import struct
from pathlib import Path
from typing import NamedTuple

from seldflow.errors import SeldflowError
from seldflow.recordings.containers.chunks import FILE_MAGICS, Chunk, ChunkedFile

_PLACEHOLDERS = (0x7F000008, 0x7FFF0000, 0x7FFFF000, 1 << 31, 1 << 32, 1 << 63, 1 << 64)
"""Writers that cannot go back leave one of these sizes, less their header or part of a frame."""
_PLACEHOLDER_SLACK = 128
_WRAP = 1 << 32
_TAGS = (b"TAG", b"ID3", b"APETAGEX")
_CLOSING_CHUNK = re.compile(rb"LIST|iXML|bext|cue |id3 |ID3 |axml|_PMX|JUNK")
_TAIL = 1 << 16
_NEGLIGIBLE = 4096
_PREAMBLE = {"wave": 0, "aiff": 8, "caf": 4}
"""Bytes at the start of the samples' chunk that are no samples."""


class Encoding(NamedTuple):
    """Uncompressed samples."""

    rate: int
    channels: int
    width: int
    is_float: bool
    big_endian: bool
    unsigned: bool = False

    @property
    def subtype(self) -> str:
        if self.is_float:
            return "FLOAT" if self.width == 4 else "DOUBLE"
        return f"PCM_{8 * self.width}" if self.width > 1 else "PCM_U8" if self.unsigned else "PCM_S8"


class Extent(NamedTuple):
    start: int
    size: int
    encoding: Encoding | None
    metadata: dict[bytes, list[bytes]]
    """The content of the other chunks, by their names."""


def truncated(path: Path, present: float, promised: float) -> SeldflowError:
    share = f"{int(100 * max(present, 0) / promised)}% of the audio that its header promises"
    return SeldflowError(f"{path}: is truncated, and holds {share}. Copy it again.")


def joined(path: Path) -> SeldflowError:
    return SeldflowError(f"{path}: is several files joined byte by byte. Join their audio in an editor.")


def find_extent(path: Path, file: ChunkedFile) -> Extent | None:
    """None if the chunks lead to no samples."""
    metadata: dict[bytes, list[bytes]] = {}
    for chunk in file.chunks(file.form.first):
        if chunk.name == file.form.samples:
            break
        if chunk.end > file.length:
            raise SeldflowError(f"{path}: is truncated or damaged within its header. Copy it again.")
        metadata.setdefault(chunk.name, []).append(file.read(chunk.start, chunk.size))
    else:
        return None
    first = {name: contents[0] for name, contents in metadata.items()}
    if b"ds64" in first:
        chunk = chunk._replace(size=struct.unpack_from("<Q", first[b"ds64"], 8)[0] or chunk.size)
    preamble = _PREAMBLE[file.form.family]
    if file.form.family == "aiff":
        preamble += int.from_bytes(file.read(chunk.start, 4))
    end = _end_of_samples(path, file, chunk, is_empty=chunk.size <= preamble)
    for later in file.chunks(file.aligned(end)):
        metadata.setdefault(later.name, []).append(content := file.read(later.start, later.size))
        first.setdefault(later.name, content)
    start = chunk.start + preamble
    return Extent(start, max(end - start, 0), _encoding(file, first), metadata)


def _end_of_samples(path: Path, file: ChunkedFile, chunk: Chunk, *, is_empty: bool) -> int:
    for end in range(chunk.end, file.length + 1, _WRAP):  # a 32-bit size wraps at 4 GiB
        if file.end_of_chunks(end) == file.length:
            return end
    if is_empty or any(0 <= size - chunk.size <= _PLACEHOLDER_SLACK for size in _PLACEHOLDERS):
        return _start_of_closing_chunks(file, chunk.start)
    if chunk.end > file.length + 1:  # some writers count a padding byte that they leave out
        raise truncated(path, file.length - chunk.start, chunk.size)
    _check_rest(path, file, chunk)
    return min(chunk.end, file.length)


def _start_of_closing_chunks(file: ChunkedFile, start: int) -> int:
    """Some writers that never learn the size still add their tags after the samples."""
    start = max(start, file.length - _TAIL)
    candidates = (start + found.start() for found in _CLOSING_CHUNK.finditer(file.read(start, _TAIL)))
    return next((at for at in candidates if file.end_of_chunks(at) == file.length), file.length)


def _check_rest(path: Path, file: ChunkedFile, chunk: Chunk) -> None:
    """Bytes that no chunk accounts for may be samples, or whatever was on the disk before."""
    position = file.end_of_chunks(chunk.end)
    rest, opening = file.length - position, file.read(position, 16)
    if opening[:4] in FILE_MAGICS:
        raise joined(path)
    if rest < _NEGLIGIBLE or opening.startswith(_TAGS) or _CLOSING_CHUNK.search(opening):
        return
    if any(file.read(at, _TAIL).strip(b"\0") for at in range(position, file.length, _TAIL)):
        raise SeldflowError(
            f"{path}: its header is unfinished: it counts {chunk.size:,} bytes of audio, and {rest:,} more "
            "follow, as when a recorder stops early. Save all of it with `sox --ignore-length OLD NEW`, "
            "and listen to the end."
        )


def _encoding(file: ChunkedFile, chunks: dict[bytes, bytes]) -> Encoding | None:
    if b"fmt " in chunks:
        tag, channels, rate, _, frame = struct.unpack_from(f"{file.byte_order}HHIIH", chunks[b"fmt "])
        if tag == 0xFFFE:  # extensible: the sub-format's GUID starts with the tag
            [tag] = struct.unpack_from(f"{file.byte_order}I", chunks[b"fmt "], 24)
        width, is_plain = frame // max(channels, 1), tag in (1, 3)
        found = Encoding(rate, channels, width, tag == 3, file.byte_order == ">", unsigned=True)
    elif b"desc" in chunks:
        rate, codec, flags, frame, _, channels = struct.unpack_from(">d4sIIII", chunks[b"desc"])
        width, is_plain = frame // max(channels, 1), codec == b"lpcm" and 0 < rate < _WRAP
        found = Encoding(round(rate) if is_plain else 0, channels, width, bool(flags & 1), not flags & 2)
    elif b"COMM" in chunks:
        channels, _, bits, exponent, mantissa = struct.unpack_from(">HIHHQ", chunks[b"COMM"])
        codec = chunks[b"COMM"][18:22].lower()
        rate = mantissa >> max(16383 + 63 - exponent, 0)  # an 80-bit float
        is_plain = codec in (b"", b"none", b"twos", b"sowt", b"fl32", b"fl64")
        found = Encoding(rate, channels, (bits + 7) // 8, codec.startswith(b"fl"), codec != b"sowt")
    else:
        return None
    widths = (4, 8) if found.is_float else (1, 2, 3, 4)
    return (
        found if is_plain and found.channels and 0 < found.rate < 1 << 31 and found.width in widths else None
    )
