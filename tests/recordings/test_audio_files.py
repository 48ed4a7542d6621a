"""Every sample of an audio file is read, in the convention that the file declares."""

import os
import struct

import av
import numpy as np
import pytest
import soundfile
from factories import foa_wave, noise
from recordings.media import (
    AMB_GUID,
    Pipe,
    add_to_sample_entry,
    as_fuma,
    box,
    caf,
    chunk,
    encode_sound,
    ixml,
    pcm,
    wave,
)

from seldflow.errors import SeldflowError
from seldflow.recordings.audio_files import open_audio, read_spatial

SOUND = np.rint(foa_wave(noise(2), 60, 20) * 32768) / 32768
FUMA, N3D = as_fuma(SOUND), SOUND * [1, 3**0.5, 3**0.5, 3**0.5]
AMBIX_UUID = bytes.fromhex("1ad318c300e55576be2d0dca2460bc89")
FROM_FUMA = np.array([[2**0.5, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [0, 1, 0, 0]])
TAGS = chunk(b"LIST", b"INFO" + chunk(b"ICMT", b"x" * 5000))


@pytest.fixture
def read(tmp_path):
    def read(content, audio_format="foa", ambisonics="auto"):
        (tmp_path / "take.bin").write_bytes(content)
        return read_spatial(tmp_path / "take.bin", audio_format, ambisonics)

    return read


def bext(text):
    return chunk(b"bext", text.encode().ljust(602, b"\0"))


def layout(tag, labels=()):
    return struct.pack(">III", tag, 0, len(labels)) + b"".join(
        struct.pack(">I16x", label) for label in labels
    )


def adaptor(matrix):
    return AMBIX_UUID + struct.pack(">II", *matrix.shape) + matrix.astype(">f4").tobytes()


def adm(*numbers):
    tracks = [
        struct.pack("<H", n) + b"ATU_%08dAT_0004%04x_01AP_00040001\0" % (n, number)
        for n, number in enumerate(numbers, 1)
    ]
    return chunk(b"chna", struct.pack("<HH", 4, 4) + b"".join(tracks))


DECLARING = {
    "amb": lambda: wave(FUMA, guid=AMB_GUID),
    "iXML after the samples": lambda: wave(FUMA, after=ixml("Ambi W", "Ambi X", "Ambi Y", "Ambi Z")),
    "iXML in ACN order": lambda: wave(SOUND, before=ixml(*"WYZX")),
    "other track names": lambda: wave(SOUND, before=ixml("Tr1", "Tr2", "X", "Y")),
    "bext tracks": lambda: wave(FUMA, before=bext("zTRK1=W\r\nzTRK2=X\r\nzTRK3=Y\r\nzTRK4=Z\r\n")),
    "bext mode": lambda: wave(FUMA, before=bext("Rec Mode=FuMa;")),
    "ADM N3D": lambda: wave(N3D, before=adm(0x101, 0x102, 0x103, 0x104)),
    "ADM FuMa": lambda: wave(FUMA, before=adm(0x201, 0x204, 0x202, 0x203)),
    "CAF B-format": lambda: caf(FUMA, b"chan", layout(107 << 16 | 4)),
    "CAF N3D": lambda: caf(N3D, b"chan", layout(191 << 16 | 4)),
    "CAF labels": lambda: caf(FUMA, b"chan", layout(0, [200, 201, 202, 203])),
    "CAF quadraphonic": lambda: caf(SOUND, b"chan", layout(108 << 16 | 4)),
    "extended AmbiX": lambda: caf(FUMA, b"uuid", adaptor(FROM_FUMA)),
}


@pytest.mark.parametrize("form", DECLARING)
def test_a_declared_convention_is_obeyed(read, form):
    np.testing.assert_allclose(read(DECLARING[form]()), SOUND, atol=1 / 32768)


def test_the_user_may_add_what_the_file_leaves_open(read):
    np.testing.assert_allclose(read(wave(N3D, before=ixml(*"WYZX")), "foa", "acn-n3d"), SOUND, atol=1 / 32768)
    assert np.array_equal(read(wave(SOUND, before=ixml("FLU", "FRD", "BLD", "BRU")), "mic"), SOUND)


@pytest.mark.parametrize(
    ("content", "audio_format", "stated", "message"),
    [
        (lambda: wave(FUMA, guid=AMB_GUID), "foa", "acn-sn3d", "FuMa.*`ambisonics` is acn-sn3d"),
        (lambda: wave(SOUND, before=ixml(*"WYZX")), "foa", "fuma", "W, Y, Z, X.*`ambisonics` is fuma"),
        (lambda: wave(SOUND, before=ixml(*"WYZX")), "mic", "auto", "not in the MIC format"),
        (
            lambda: wave(SOUND, before=ixml(*"WYZX"), guid=AMB_GUID),
            "foa",
            "auto",
            "FuMa.* and the track names",
        ),
        (lambda: wave(SOUND, before=ixml(*"WZYX")), "foa", "auto", "W, Z, Y, X, which cannot be read"),
        (lambda: wave(SOUND, before=ixml("FLU", "FRD", "BLD", "BRU")), "foa", "auto", "A-format"),
        (lambda: wave(SOUND, before=ixml("FRD", "FLU", "BLD", "BRU")), "mic", "auto", "A-format"),
        (lambda: caf(SOUND, b"uuid", adaptor(np.ones((4, 4)))), "foa", "auto", "adaptor matrix"),
    ],
)
def test_a_declaration_that_cannot_be_followed_is_named(read, content, audio_format, stated, message):
    with pytest.raises(SeldflowError, match=f"take.bin: declares .*{message}"):
        read(content(), audio_format, stated)


def test_the_last_packet_of_lossless_caf_is_kept_whole(tmp_path):
    assert np.array_equal(read_spatial(encode_sound(tmp_path / "a.caf", SOUND, "alac"), "foa"), SOUND)


def test_an_mp4_is_read_by_its_spatial_audio_box(tmp_path):
    path = encode_sound(tmp_path / "a.m4a", SOUND[:, [0, 3, 1, 2]], "alac")
    add_to_sample_entry(path, box(b"SA3D", struct.pack(">BBIBB5I", 0, 0, 1, 0, 0, 4, 0, 2, 3, 1)))
    assert np.array_equal(read_spatial(path, "foa"), SOUND)
    with pytest.raises(SeldflowError, match="SA3D"):
        read_spatial(path, "foa", "fuma")


def test_ambisonic_opus_keeps_its_direction_and_is_no_fuma(tmp_path):
    with av.open(str(path := tmp_path / "a.opus"), "w") as container:
        stream = container.add_stream("libopus", 24_000, {"mapping_family": "255", "b": "512k"}, layout="4.0")
        frame = av.AudioFrame.from_ndarray(np.frombuffer(pcm(SOUND), "<i2")[None], "s16", "4.0")
        frame.rate, frame.pts = 24_000, 0
        container.mux([*stream.encode(frame), *stream.encode()])
    content = bytearray(path.read_bytes())
    page = content[: content.index(b"OggS", 4)]
    page[page.index(b"OpusHead") + 18], page[22:26], crc = 2, bytes(4), 0
    for byte in page:
        crc ^= byte << 24
        for _ in range(8):
            crc = crc << 1 ^ (0x104C11DB7 if crc >> 31 else 0)
    page[22:26] = crc.to_bytes(4, "little")
    path.write_bytes(page + content[len(page) :])
    heard = read_spatial(path, "foa")
    np.testing.assert_allclose(heard.std(axis=0), SOUND.std(axis=0), rtol=0.1)
    with pytest.raises(SeldflowError, match="mapping family 2"):
        read_spatial(path, "foa", "fuma")


UNFINISHED = {
    "size 0": lambda: wave(SOUND, size=0),
    "size 0, and tags": lambda: wave(SOUND, size=0, before=TAGS, after=TAGS),
    "size -1": lambda: wave(SOUND, size=2**32 - 1),
    "sox's placeholder": lambda: wave(SOUND, size=0x7FFFF000),
    "half a frame more": lambda: wave(SOUND, size=0) + bytes(3),
    "an ID3 tag": lambda: wave(SOUND) + b"ID3" + b"\1" * 9000,
    "padding": lambda: wave(SOUND) + bytes(9000),
    "CAF": lambda: caf(SOUND, size=-1),
    "piped FLAC": lambda: encode_sound(Pipe(), SOUND, "flac", format="flac").content,
    "piped Wave64": lambda: encode_sound(Pipe(), SOUND, "pcm_s24le", format="w64").content,
    "piped AIFF": lambda: encode_sound(Pipe(), SOUND, "pcm_s16be", format="aiff").content,
    "piped RF64": lambda: (
        encode_sound(Pipe(), SOUND, "pcm_f32le", format="wav", options={"rf64": "always"}).content
    ),
    "piped Matroska": lambda: encode_sound(Pipe(), SOUND, "pcm_s16le", format="matroska").content,
}


@pytest.mark.parametrize("form", UNFINISHED)
def test_exactly_the_samples_are_read_whatever_the_sizes_say(read, form):
    assert np.array_equal(read(UNFINISHED[form]()), SOUND)


def test_tags_after_the_samples_of_wave64_are_no_sound(read, tmp_path):
    soundfile.write(tmp_path / "a.w64", SOUND, 24_000, "FLOAT")
    tags = b"list" + bytes(12) + struct.pack("<Q", 24 + 800) + b"x" * 800
    assert np.array_equal(read((tmp_path / "a.w64").read_bytes() + tags), SOUND)


@pytest.mark.parametrize("claimed", [2**32 - 1, 2 * len(pcm(SOUND))], ids=["saturated", "wrapped"])
def test_a_wave_over_four_gibibytes_is_read_to_its_end(tmp_path, claimed):
    with (path := tmp_path / "long.wav").open("wb") as stream:
        stream.write(wave(SOUND, size=claimed))
        stream.seek(2**32, os.SEEK_CUR)  # a hole, which takes no disk
        stream.write(pcm(SOUND))
    with open_audio(path) as file:
        assert file.frames == 2**29 + 2 * len(SOUND)
        file.seek(file.frames - len(SOUND))
        assert np.array_equal(file.read(), SOUND)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: wave(SOUND, size=80_000), "its header is unfinished.*304,000 more"),
        (lambda: wave(SOUND, size=2_764_800_000), "is truncated"),
        (lambda: wave(SOUND, size=2 * len(pcm(SOUND)), before=TAGS), "is truncated, and holds 50%"),
        (lambda: wave(SOUND) * 2, "is several files joined"),
        (lambda: wave(SOUND)[:30], "is truncated"),
    ],
)
def test_a_wave_with_doubtful_sizes_is_refused_with_the_cause(read, content, message):
    with pytest.raises(SeldflowError, match=f"take.bin: {message}"):
        read(content())


@pytest.mark.parametrize(
    "form",
    [
        "RF64",
        "W64",
        "AIFF",
        "CAF",
        "CAF ALAC_16",
        "AU",
        "NIST",
        "FLAC",
        "OGG VORBIS",
        "OGG OPUS",
        "MP3",
        "mp4",
        "matroska",
    ],
)
def test_a_cut_is_noticed_in_every_container(tmp_path, form):
    container, _, subtype = form.partition(" ")
    if container.islower():
        options = {"movflags": "faststart"} if container == "mp4" else {}
        encode_sound(tmp_path / "a", SOUND, "alac", format=container, options=options)
    else:
        soundfile.write(
            tmp_path / "a", SOUND[:, : 2 if form == "MP3" else 4], 24_000, subtype or None, format=container
        )
    with open_audio(tmp_path / "a") as file:
        assert len(file.read()) == len(SOUND)
    os.truncate(tmp_path / "a", int(0.7 * (tmp_path / "a").stat().st_size))
    with pytest.raises(SeldflowError, match="a: is truncated"), open_audio(tmp_path / "a"):
        pass


def test_an_mp3_without_a_table_of_contents_is_read_past_its_estimated_end(tmp_path):
    with av.open(str(path := tmp_path / "a.mp3"), "w", options={"write_xing": "0"}) as container:
        stream = container.add_stream("libmp3lame", 24_000, {"abr": "1", "b": "64k"}, layout="mono")
        loud_then_silent = np.concatenate([noise(1), np.zeros(5 * 24_000)]).astype("f4")
        frame = av.AudioFrame.from_ndarray(loud_then_silent[None], "fltp", "mono")
        frame.rate, frame.pts = 24_000, 0
        container.mux([*stream.encode(frame), *stream.encode()])
    assert soundfile.info(path).duration < 5
    with open_audio(path) as file:
        assert len(file.read()) / 24_000 == pytest.approx(6, abs=0.1)
