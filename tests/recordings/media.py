"""Audio and video files with chosen headers, written byte by byte from the formats' specifications."""

import struct

import av
import numpy as np

RATE = 24_000
AMB_GUID = bytes.fromhex("010000002107d3118644c8c1ca000000")


def as_fuma(ambix):
    return ambix[:, [0, 3, 1, 2]] * [0.5**0.5, 1, 1, 1]


def pcm(audio, order="<"):
    return np.rint(audio * 32768).astype(f"{order}i2").tobytes()


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


def wave(audio, *, before=b"", after=b"", size=None, guid=None):
    """16-bit WAVE. `size` is what the header claims for the samples."""
    channels, samples = audio.shape[1], pcm(audio)
    form = struct.pack(
        "<HHIIHH", 0xFFFE if guid else 1, channels, RATE, 2 * channels * RATE, 2 * channels, 16
    )
    form += struct.pack("<HHI", 22, 16, 0) + guid if guid else b""
    size = len(samples) if size is None else size
    head = b"WAVE" + chunk(b"fmt ", form) + before + b"data" + struct.pack("<I", size)
    return b"RIFF" + struct.pack("<I", min(len(head) + size + len(after), 2**32 - 1)) + head + samples + after


def ixml(*names):
    """The tracks are listed backwards, so that only their indices give the order."""
    tracks = [
        f"<TRACK><INTERLEAVE_INDEX>{n}</INTERLEAVE_INDEX><NAME>{name}</NAME></TRACK>"
        for n, name in enumerate(names, 1)
    ]
    return chunk(b"iXML", f"<BWFXML><TRACK_LIST>{''.join(tracks[::-1])}</TRACK_LIST></BWFXML>".encode())


def caf(audio, name=b"free", content=b"", size=None):
    samples = bytes(4) + pcm(audio, ">")
    description = struct.pack(">d4s5I", RATE, b"lpcm", 0, 2 * audio.shape[1], 1, audio.shape[1], 16)
    chunks = [
        (b"desc", 32, description),
        (name, len(content), content),
        (b"data", size or len(samples), samples),
    ]
    return b"caff\0\1\0\0" + b"".join(
        name + struct.pack(">q", size) + content for name, size, content in chunks
    )


class Pipe:
    """Writers cannot go back in it to fill in sizes."""

    def __init__(self):
        self.content = b""

    def write(self, content):
        self.content += bytes(content)
        return len(content)


def encode_sound(target, audio, codec, layout="4.0", **options):
    with av.open(target if isinstance(target, Pipe) else str(target), "w", **options) as container:
        stream = container.add_stream(codec, RATE, layout=layout)
        for start in range(0, len(audio), 1200):
            packed = np.frombuffer(pcm(audio[start : start + 1200]), "<i2")[None]
            frame = av.AudioFrame.from_ndarray(packed, "s16", layout)
            frame.rate, frame.pts = RATE, start
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return target


def box(name, *contents):
    content = b"".join(contents)
    return struct.pack(">I4s", 8 + len(content), name) + content


def add_to_sample_entry(path, boxes):
    """Of an MP4 file with one track, whose index comes last."""
    content = bytearray(path.read_bytes())
    at, starts = content.rindex(b"moov"), []
    for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd"):
        starts.append((at := content.index(name, at)) - 4)
    for start in [*starts, at + 12]:
        size = int.from_bytes(content[start : start + 4])
        content[start : start + 4] = (size + len(boxes)).to_bytes(4)
    content[start + size : start + size] = boxes
    path.write_bytes(content)
    return path


def set_matrix(path, a, b, c, d):
    content = bytearray(path.read_bytes())
    at = content.rindex(b"tkhd") + 44
    content[at : at + 36] = struct.pack(">9i", *(round(v * 65536) for v in (a, b, 0, c, d, 0, 0, 0)), 1 << 30)
    path.write_bytes(content)
    return path
