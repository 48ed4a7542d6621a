"""Sampling by timestamp, and refusing damaged video."""

from fractions import Fraction
from threading import Event

import av
import numpy as np
import pytest
from video.scenes import encode

from seldflow.errors import SeldflowError
from seldflow.video.frames import read_ahead, sample_frames, video_duration_s


def numbered(count):
    """Images that show their own number in twelve black or white bars."""
    for number in range(count):
        bars = np.uint8(255 * (number >> np.arange(12) & 1))
        yield np.ascontiguousarray(np.broadcast_to(np.repeat(bars, 4)[:, None], (24, 48, 3)))


def shown(frames):
    return {frame: int((image[12, 2::4, 0] > 127) @ 2 ** np.arange(12)) for frame, image in frames}


def noise(count):
    return np.random.default_rng(0).integers(0, 255, (count, 32, 64, 3), np.uint8)


def test_sampling_does_not_drift_at_29_97(tmp_path):
    video = encode(tmp_path / "a.mp4", numbered(3600), Fraction(30000, 1001))
    assert shown(sample_frames(video)) == {k: (2 * k + 1) * 1500 // 1001 for k in range(1201)}
    assert video_duration_s(video) == pytest.approx(120.12)
    late = shown(sample_frames(video, first=1000))
    assert late == {k: (2 * k + 1) * 1500 // 1001 for k in range(1000, 1201)}


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_variable_rate_gives_the_frame_on_screen(tmp_path, suffix):
    times_ms = np.cumsum([0, *np.random.default_rng(0).choice([17, 33, 41, 250, 730], 60), 40, 40, 40])
    video = encode(tmp_path / f"a{suffix}", numbered(len(times_ms)), 25, times_s=times_ms / 1000)
    found = shown(sample_frames(video))
    assert len(found) == pytest.approx(times_ms[-1] / 100, abs=1.5)
    assert found == {k: np.searchsorted(times_ms, 100 * k + 50, "right") - 1 for k in range(len(found))}
    assert video_duration_s(video) == pytest.approx(times_ms[-1] / 1000, abs=0.25)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_time_counts_from_the_first_frame(tmp_path, suffix):
    video = encode(tmp_path / f"a{suffix}", numbered(20), 10, times_s=3 + np.arange(20) / 10)
    found = shown(sample_frames(video))
    assert len(found) >= 19
    assert found == {k: k for k in found}


def test_time_offsets_shift_the_frames(tmp_path):
    video = encode(tmp_path / "a.mp4", numbered(20), 10)
    assert shown(sample_frames(video, 0.5)) == {k: k + 5 for k in range(15)}
    assert shown(sample_frames(video, -0.5)) == {k + 5: k for k in range(20)}
    with pytest.raises(SeldflowError, match=r"a\.mp4.*time offset"):
        list(sample_frames(video, 2.5))


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".mov"])
def test_a_longer_sound_track_is_no_truncation(tmp_path, suffix):
    with av.open(str(path := tmp_path / f"a{suffix}"), "w") as container:
        video = container.add_stream("libx264", 10, width=48, height=24)
        audio = container.add_stream("aac", 24_000, layout="mono")
        for image in numbered(10):
            container.mux(video.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 72_000), np.float32), "fltp", "mono")
        sound.rate, sound.pts = 24_000, 0
        container.mux([*video.encode(), *audio.encode(sound), *audio.encode()])
    assert video_duration_s(path) == pytest.approx(1, abs=0.01)
    assert len(list(sample_frames(path))) == 10


@pytest.mark.parametrize("kept", [0.0, 0.01, 0.5, 0.9])
@pytest.mark.parametrize(
    ("suffix", "flags"), [(".mp4", None), (".mp4", "faststart"), (".mkv", None), (".avi", None)]
)
def test_a_truncated_video_is_named(tmp_path, suffix, flags, kept):
    video = encode(tmp_path / f"cut{suffix}", noise(60), 10, options=flags and {"movflags": flags})
    assert video_duration_s(video) == pytest.approx(6, abs=0.25)
    assert len(list(sample_frames(video))) == 60
    video.write_bytes(video.read_bytes()[: int(video.stat().st_size * kept)])
    for read in (video_duration_s, lambda path: list(sample_frames(path))):
        with pytest.raises(SeldflowError, match=f"cut{suffix}"):
            read(video)


def test_damage_in_the_middle_is_named(tmp_path):
    content = bytearray((video := encode(tmp_path / "holed.mp4", noise(60), 10)).read_bytes())
    content[len(content) // 2 : len(content) // 2 + 4000] = bytes(4000)
    video.write_bytes(content)
    with pytest.raises(SeldflowError, match=r"holed\.mp4"):
        list(read_ahead(sample_frames(video), 4))


def test_reading_ahead_is_bounded():
    made, at_the_bound, beyond_it = [], Event(), Event()

    def numbers():
        for number in range(1000):
            made.append(number)
            if len(made) >= 7:
                (at_the_bound if len(made) == 7 else beyond_it).set()
            yield number

    items = read_ahead(numbers(), 4)
    assert [next(items) for _ in range(3)] == [0, 1, 2]
    # The reader must go ahead by itself, and is then given time to go too far.
    assert at_the_bound.wait(10)
    assert not beyond_it.wait(0.3)
    assert list(items) == list(range(3, 1000))
