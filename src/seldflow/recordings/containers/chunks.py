"""Files made of chunks: WAVE in its four forms, Wave64, AIFF and CAF."""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

_LARGEST_METADATA = 1 << 22


class Form(NamedTuple):
    """How a family of files lays out its chunks."""

    family: str
    first: int
    """Where the first chunk starts."""
    head: struct.Struct
    """A chunk's name and size."""
    alignment: int
    samples: bytes = b"data"
    size_counts_head: bool = False


_RIFF = Form("wave", 12, struct.Struct("<4sI"), 2)
_FORMS = {
    b"RIFF": _RIFF,
    b"RF64": _RIFF,
    b"BW64": _RIFF,
    b"RIFX": Form("wave", 12, struct.Struct(">4sI"), 2),
    b"riff": Form("wave", 40, struct.Struct("<4s12xQ"), 8, size_counts_head=True),
    b"FORM": Form("aiff", 12, struct.Struct(">4sI"), 2, samples=b"SSND"),
    b"caff": Form("caf", 8, struct.Struct(">4sQ"), 1),
}
FILE_MAGICS = frozenset(_FORMS)


class Chunk(NamedTuple):
    name: bytes
    start: int
    size: int

    @property
    def end(self) -> int:
        return self.start + self.size


class ChunkedFile:
    def __init__(self, stream: BinaryIO, form: Form) -> None:
        self.stream, self.form = stream, form
        self.length = stream.seek(0, os.SEEK_END)
        self.byte_order = form.head.format[0]

    @classmethod
    def recognise(cls, stream: BinaryIO) -> "ChunkedFile | None":
        stream.seek(0)
        opening = stream.read(12)
        form = _FORMS.get(opening[:4])
        if form is None or (form.first == 12 and opening[8:] not in (b"WAVE", b"AIFF", b"AIFC")):
            return None
        return cls(stream, form)

    def read(self, start: int, size: int) -> bytes:
        self.stream.seek(start)
        return self.stream.read(min(size, _LARGEST_METADATA))

    def aligned(self, position: int) -> int:
        return position + -position % self.form.alignment

    def chunks(self, position: int) -> Iterator[Chunk]:
        """Those from `position` on, for as long as they look like chunks. The last may overrun the file."""
        head = self.form.head
        while position + head.size <= self.length:
            name, size = head.unpack(self.read(position, head.size))
            if not (name.isascii() and name.decode().isprintable()):
                return
            size = max(size - head.size, 0) if self.form.size_counts_head else size
            yield (chunk := Chunk(name, position + head.size, size))
            position = self.aligned(chunk.end)

    def end_of_chunks(self, position: int) -> int:
        """How far whole chunks reach from `position`."""
        for chunk in self.chunks(self.aligned(position)):
            if chunk.end > self.length or chunk.name in FILE_MAGICS:
                break
            position = min(self.aligned(chunk.end), self.length)
        return position
