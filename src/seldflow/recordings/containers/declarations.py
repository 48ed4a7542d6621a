"""What an audio file says about its channels.

A WAVE channel mask or a loudspeaker layout says nothing: tools stamp one on any four channels, and move none.
"""

import re
import struct
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from seldflow.recordings.containers.conventions import MICROPHONES, Declaration
from seldflow.recordings.containers.mp4 import find_box
from seldflow.spatial.channels import CONVENTIONS, N_CHANNELS, to_acn_sn3d

ENCODED_COMMENT = "First-order ambisonics, ACN/SN3D"
"""In the files that seldflow encodes, so that none is taken for the four channels of its array."""
_AMB_GUID_TAIL = bytes.fromhex("2107d3118644c8c1ca000000")
_AMBIX_UUIDS = (bytes.fromhex("1ad318c300e55576be2d0dca2460bc89"), b"IEM.AT/AMBIX/XML")
_BY_ORDER = {"WYZX": ("acn-sn3d", "acn-n3d"), "WXYZ": ("fuma",)}
_TETRAHEDRON = ["FLU", "FRD", "BLD", "BRU"]
_CAPSULE_SPELLINGS = {"LFU": "FLU", "RFD": "FRD", "LBD": "BLD", "RBU": "BRU"}
_RECORDER_MODES = {b"ambix": "acn-sn3d", b"fuma": "fuma"}
_LAYOUT_TAGS = {107: "fuma", 190: "acn-sn3d", 191: "acn-n3d"}
_LAYOUT_LABELS = {200: "W", 201: "X", 202: "Y", 203: "Z"}
_HOA_LABELS = {2: "acn-sn3d", 3: "acn-n3d"}
_ADM_GAINS = {0: "SN3D", 1: "N3D", 2: "FuMa"}
_ADM_CONVENTIONS: dict[tuple[object, ...], str] = {
    ("SN3D", 0, 1, 2, 3): "acn-sn3d",
    ("N3D", 0, 1, 2, 3): "acn-n3d",
    ("FuMa", 0, 1, 2, 3): "acn-fuma",
    ("SN3D", 0, 3, 1, 2): "wxyz-sn3d",
    ("N3D", 0, 3, 1, 2): "wxyz-n3d",
    ("FuMa", 0, 3, 1, 2): "fuma",
}
_SA3D_MAPS = {(0, 1, 2, 3): "acn-sn3d", (0, 2, 3, 1): "wxyz-sn3d"}


def declared_in_chunks(chunks: Mapping[bytes, Sequence[bytes]]) -> Iterator[Declaration]:
    def content(*names: bytes) -> bytes:
        return b"".join(part for name in names for part in chunks.get(name, ()))

    if content(b"fmt ")[28:40] == _AMB_GUID_TAIL:
        yield Declaration("FuMa B-format (the .amb sub-format)", ("fuma",))
    yield from _named_tracks(_ixml_names(content(b"iXML")) or _bext_names(content(b"bext")))
    if mode := re.search(rb"rec ?mode=(ambix|fuma|ambisonics a)\b", content(b"bext", b"iXML").lower()):
        yield Declaration(
            f"the recording mode {mode[1].decode()}", (_RECORDER_MODES.get(mode[1], MICROPHONES),)
        )
    yield from _core_audio_layout(content(b"chan", b"CHAN"))
    yield from _adm_tracks(content(b"chna"), content(b"axml"))
    for extension in chunks.get(b"uuid", ()):
        if extension.startswith(_AMBIX_UUIDS):
            yield _adaptor_matrix(extension[16:], little_endian=bool(content(b"desc")[15] & 2))


def declared_in_opus(opening: bytes) -> Iterator[Declaration]:
    """From bytes that may hold an Opus identification header."""
    family = opening.partition(b"OpusHead")[2][10:11]
    if family == b"\2":
        yield Declaration("ambisonics (Opus mapping family 2)", ("acn-sn3d",))
    elif family == b"\3":
        yield Declaration("a demixing matrix (Opus mapping family 3)")


def declared_in_mp4(descriptions: bytes) -> Iterator[Declaration]:
    if box := find_box(descriptions, b"SA3D"):
        kind, ordering, normalisation, *channels = struct.unpack_from(">xB4xBB4x4I", box.ljust(28, b"\xff"))
        is_standard = not (kind & 0x7F or ordering or normalisation)
        convention = _SA3D_MAPS.get(tuple(channels)) if is_standard else None
        yield _declaration(f"ambisonics with the channel map {channels} (SA3D)", convention)
    if box := find_box(descriptions, b"chan"):
        yield from _core_audio_layout(box[4:])


def _declaration(what: str, convention: str | None) -> Declaration:
    return Declaration(what, (convention,) if convention else ())


def _ixml_names(document: bytes) -> list[bytes]:
    """In the order of the file's channels. Recorders' XML is too often malformed for a parser."""
    names = {}
    for number, track in enumerate(re.findall(rb"<TRACK>(.*?)</TRACK>", document, re.S), 1):
        place = re.search(rb"<INTERLEAVE_INDEX>\s*(\d+)", track)
        if name := re.search(rb"<NAME>(.*?)</NAME>", track, re.S):
            names[int(place[1]) if place else number] = name[1]
    return [names[place] for place in sorted(names)]


def _bext_names(extension: bytes) -> list[bytes]:
    """Lines such as zTRK1=W in the description."""
    lines = re.findall(rb"[a-z]TRK(\d+)=([^\r\n\0]*)", extension[:256])
    return [name for _, name in sorted((int(number), name) for number, name in lines)]


def _named_tracks(names: Sequence[bytes]) -> Iterator[Declaration]:
    """Names may have further words, as in "Ambi W" or "FLU_1"."""
    texts = [name.decode(errors="replace").strip() for name in names[:N_CHANNELS]]
    words = [[_CAPSULE_SPELLINGS.get(w, w) for w in re.findall("[A-Z]+", text.upper())] for text in texts]
    what = f"the track names {', '.join(texts)}"
    components = [word for own in words for word in own if word in ("W", "X", "Y", "Z")]
    capsules = [word for own in words for word in own if word in _TETRAHEDRON]
    if sorted(components) == list("WXYZ"):
        yield Declaration(what, _BY_ORDER.get("".join(components), ()))
    elif len(capsules) == N_CHANNELS:
        yield _declaration(f"A-format ({what})", MICROPHONES if capsules == _TETRAHEDRON else None)


def _core_audio_layout(layout: bytes) -> Iterator[Declaration]:
    """A tag, or a label of 20 bytes for each channel."""
    if (tag := int.from_bytes(layout[:2])) in _LAYOUT_TAGS:
        yield _declaration(f"the channel layout {_LAYOUT_TAGS[tag]}", _LAYOUT_TAGS[tag])
        return
    labels = [int.from_bytes(layout[at : at + 4]) for at in range(12, len(layout), 20)][:N_CHANNELS]
    yield from _named_tracks([_LAYOUT_LABELS.get(label, "").encode() for label in labels])
    if labels and (convention := _HOA_LABELS.get(labels[0] >> 16)):
        numbers = [label & 0xFFFF for label in labels]
        yield _declaration(f"the ACN channels {numbers}", convention if numbers == [0, 1, 2, 3] else None)


def _adm_tracks(tracks: bytes, document: bytes) -> Iterator[Declaration]:
    """The Audio Definition Model. Type 0004 is ambisonics, with common definitions under 0x1000."""
    numbers = [int(number, 16) for number in re.findall(rb"A[TC]_0004([0-9a-fA-F]{4})", tracks)][:N_CHANNELS]
    if not numbers:
        return
    if numbers[0] < 0x1000:
        gains, channels = _ADM_GAINS.get(numbers[0] >> 8), [(number & 0xFF) - 1 for number in numbers]
    else:
        orders, degrees = (re.findall(rb"<%b>\s*(-?\d+)" % tag, document) for tag in (b"order", b"degree"))
        channels = [int(n) * (int(n) + 1) + int(m) for n, m in zip(orders, degrees, strict=False)][
            :N_CHANNELS
        ]
        gains = found[1].decode() if (found := re.search(rb"<normalization>\s*(\w+)", document)) else "SN3D"
    yield _declaration(
        f"the ACN channels {channels} in {gains} (ADM)", _ADM_CONVENTIONS.get((gains, *channels))
    )


def _adaptor_matrix(content: bytes, *, little_endian: bool) -> Declaration:
    """Extended AmbiX: a matrix (ACN channel, stored channel), in the byte order of the samples."""
    order = "<" if little_endian else ">"
    rows, columns = struct.unpack_from(f"{order}II", content)
    if min(rows, columns) >= N_CHANNELS and 8 + 4 * rows * columns <= len(content):
        matrix = np.frombuffer(content, f"{order}f4", rows * columns, 8).reshape(rows, columns)
        for name in CONVENTIONS:
            if np.allclose(matrix[:N_CHANNELS].T, to_acn_sn3d(np.eye(columns, N_CHANNELS), name), atol=1e-3):
                return Declaration(f"an AmbiX adaptor matrix from {name}", (name,))
    return Declaration("an AmbiX adaptor matrix of its own")
