"""Unpacking zip archives, whole or split, by their central directory."""

import io
import lzma
import shutil
import struct
import zipfile
import zlib
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path, PurePosixPath
from typing import IO, Any

from stream_unzip import UnzipError, stream_unzip

from seldflow.errors import SeldflowError

# The layouts are those of PKWARE's APPNOTE, section 4.3.
_END, _END_64_LOCATOR = b"PK\x05\x06", b"PK\x06\x07"
_LONGEST_END = 20 + 22 + 0xFFFF
_DEFLATE_64 = 9
_ENCRYPTED, _UTF_8 = 0x1, 0x800
_DAMAGE = (zipfile.BadZipFile, UnzipError, struct.error, zlib.error, lzma.LZMAError, EOFError, IndexError)


class _Joined(io.RawIOBase):
    """The parts of an archive as one file."""

    def __init__(self, parts: Sequence[Path]) -> None:
        self.parts, self.position = parts, 0
        *self.starts, self.size = accumulate((part.stat().st_size for part in parts), initial=0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.size)[whence]
        return self.position

    def readinto(self, buffer: Any) -> int:
        number = bisect_right(self.starts, self.position) - 1
        with self.parts[number].open("rb") as part:
            part.seek(self.position - self.starts[number])
            self.position += (count := part.readinto(buffer))
        return count


def unpack(parts: Sequence[Path], folder: Path) -> None:
    """`parts` ends with the .zip. Every entry becomes a plain file inside `folder`, never a link."""
    joined = _Joined(parts)
    try:
        with io.BufferedReader(joined, 1 << 20) as stream:
            entries = _entries(stream, joined) if parts[1:] else zipfile.ZipFile(parts[0]).infolist()
            for entry in entries:
                path = inside(folder, name := _name(entry), str(parts[-1]))
                if entry.flag_bits & _ENCRYPTED:
                    raise SeldflowError(f"{parts[-1]}: needs a password. Unpack it yourself.")
                if name.endswith(("/", "\\")):
                    path.mkdir(parents=True, exist_ok=True)
                else:
                    _extract(stream, entry, path)
    except NotImplementedError as error:
        raise SeldflowError(f"{parts[-1]}: {error}. Unpack it yourself.") from error
    except _DAMAGE as error:
        raise SeldflowError(f"{parts[-1]}: is damaged, or lacks a part ({error}).") from error


def inside(folder: Path, name: str, origin: str) -> Path:
    relative = PurePosixPath(name.replace("\\", "/"))
    if relative.is_absolute() or ".." in relative.parts:
        raise SeldflowError(f"{origin}: its entry {name!r} points outside the folder. Nothing was unpacked.")
    return folder / relative


def _entries(stream: IO[bytes], joined: _Joined) -> list[zipfile.ZipInfo]:
    """Of a split archive, with offsets in `stream`. zipfile reads its directory only apart from the rest."""
    stream.seek(max(0, joined.size - _LONGEST_END))
    before, _, end = stream.read().rpartition(_END)
    last_part, first_part, size, offset = struct.unpack_from("<HH4xLL", end)
    if before[-20:].startswith(_END_64_LOCATOR):
        part, offset = struct.unpack("<4xLQ4x", before[-20:])
        stream.seek(joined.starts[part] + offset)
        last_part, first_part, size, offset = struct.unpack("<16xLL16xQQ", stream.read(56))
    if last_part + 1 != len(joined.parts):
        raise zipfile.BadZipFile(f"{len(joined.parts)} of {last_part + 1} are here")
    stream.seek(joined.starts[first_part] + offset)
    directory = stream.read(size) + _END + struct.pack("<8xL6x", size)
    entries = zipfile.ZipFile(io.BytesIO(directory)).infolist()
    for entry in entries:
        entry.header_offset += joined.starts[entry.volume]
    return entries


def _name(entry: zipfile.ZipInfo) -> str:
    """Archivers on Unix write UTF-8 without saying so."""
    if not entry.flag_bits & _UTF_8:
        with suppress(UnicodeError):
            return entry.filename.encode("cp437").decode()
    return entry.filename


def _extract(stream: IO[bytes], entry: zipfile.ZipInfo, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    stream.seek(entry.header_offset)
    with path.open("wb") as file:
        if entry.compress_type == _DEFLATE_64:  # Windows uses it for large files, and zipfile lacks it
            _, _, chunks = next(stream_unzip(iter(lambda: stream.read(1 << 16), b"")))
            file.writelines(chunks)
        else:
            stream.seek(sum(struct.unpack("<26xHH", stream.read(30))), io.SEEK_CUR)
            shutil.copyfileobj(zipfile.ZipExtFile(stream, "r", entry), file, 1 << 20)
