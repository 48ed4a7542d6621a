"""What a video file declares about its pictures and their time."""

import struct

import av
import cv2
import numpy as np
import pytest
from recordings.media import add_to_sample_entry, box, set_matrix
from video.scenes import encode

from seldflow.errors import SeldflowError
from seldflow.spatial.swaps import IDENTITY
from seldflow.video.augmenting import swap_video
from seldflow.video.frames import sample_frames, video_duration_s, video_size

PANORAMA = np.kron(np.arange(8).reshape(2, 4, 1) * 32, np.ones((32, 32, 3))).astype(np.uint8)
OTHER_EYE = 255 - PANORAMA


def write(path, image):
    return encode(path, [np.ascontiguousarray(image)] * 3, 10)


def spherical(projection, pose_deg=(0, 0, 0)):
    header = box(b"prhd", struct.pack(">4x3i", *(angle << 16 for angle in pose_deg)))
    return box(b"sv3d", box(b"svhd", bytes(5)), box(b"proj", header, projection))


def assert_shows_the_panorama(path):
    assert video_size(path) == (128, 64)
    assert np.abs(next(sample_frames(path))[1].astype(int) - PANORAMA).mean() < 2


@pytest.mark.parametrize(
    ("stored", "matrix"),
    [
        (np.rot90(PANORAMA), (0, 1, -1, 0)),
        (np.rot90(PANORAMA, 2), (-1, 0, 0, -1)),
        (np.rot90(PANORAMA, 3), (0, -1, 1, 0)),
        (PANORAMA[:, ::-1], (-1, 0, 0, 1)),
        (PANORAMA[::-1], (1, 0, 0, -1)),
        (PANORAMA.swapaxes(0, 1), (0, 1, 1, 0)),
    ],
)
def test_the_display_matrix_is_applied(tmp_path, stored, matrix):
    path = set_matrix(write(tmp_path / "a.mp4", stored), *matrix)
    assert_shows_the_panorama(path)
    if matrix[0] * matrix[3] - matrix[1] * matrix[2] > 0:  # OpenCV turns, but does not mirror
        assert np.abs(cv2.VideoCapture(str(path)).read()[1].astype(int) - PANORAMA).mean() < 2
    swap_video(path, {IDENTITY: tmp_path / "variant.mp4"})
    assert_shows_the_panorama(tmp_path / "variant.mp4")


@pytest.mark.parametrize(
    ("mode", "stored"),
    [(0, PANORAMA), (1, np.vstack([PANORAMA, OTHER_EYE])), (2, np.hstack([PANORAMA, OTHER_EYE]))],
)
def test_stereo_gives_the_left_eye(tmp_path, mode, stored):
    boxes = box(b"st3d", bytes([0, 0, 0, 0, mode])) + spherical(box(b"equi", bytes(20)))
    assert_shows_the_panorama(add_to_sample_entry(write(tmp_path / "a.mp4", stored), boxes))


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        (spherical(box(b"cbmp", bytes(12))), "cubemap"),
        (spherical(box(b"mshp", bytes(12))), "mesh"),
        (spherical(box(b"equi", struct.pack(">4x4I", 0, 0, 1 << 30, 1 << 30))), "cropped"),
        (spherical(box(b"equi", bytes(20)), (90, 0, 0)), "yaw, pitch and roll of 90, 0, 0"),
    ],
    ids=["cubemap", "mesh", "half", "turned"],
)
def test_another_projection_is_refused_by_name(tmp_path, boxes, message):
    with pytest.raises(SeldflowError, match=rf"a\.mp4: declares .*{message}"):
        video_duration_s(add_to_sample_entry(write(tmp_path / "a.mp4", PANORAMA), boxes))


def test_a_slanted_picture_is_refused(tmp_path):
    with pytest.raises(SeldflowError, match="no multiple of 90"):
        video_duration_s(set_matrix(write(tmp_path / "a.mp4", PANORAMA), 0.8, 0.6, -0.6, 0.8))


@pytest.mark.parametrize("suffix", [".mov", ".mkv"])
@pytest.mark.parametrize(("video_start", "sound_start"), [(5, 0), (0, 5)])
def test_time_counts_from_the_start_of_the_sound_track(tmp_path, suffix, video_start, sound_start):
    """Starts are in tenths of a second, and a picture's brightness tells its time in the file."""
    with av.open(str(path := tmp_path / f"a{suffix}"), "w") as container:
        video = container.add_stream("libx264", 10, width=32, height=16)
        audio = container.add_stream("pcm_s16le", 24_000, layout="mono")
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 36_000), np.int16), "s16", "mono")
        sound.rate, sound.pts = 24_000, 2400 * sound_start
        container.mux(audio.encode(sound))
        for tenth in range(video_start, 20):
            frame = av.VideoFrame.from_ndarray(np.full((16, 32, 3), 12 * tenth, np.uint8), "rgb24")
            frame.pts = tenth
            container.mux(video.encode(frame))
        container.mux(video.encode())
    expected = {tenth - sound_start: tenth for tenth in range(5, 20)}
    assert {frame: round(image.mean() / 12) for frame, image in sample_frames(path)} == expected
    assert video_duration_s(path) == pytest.approx(2 - sound_start / 10, abs=0.01)
    swap_video(path, {IDENTITY: tmp_path / "variant.mp4"})
    variant = {frame: round(image.mean() / 12) for frame, image in sample_frames(tmp_path / "variant.mp4")}
    assert variant == dict.fromkeys(range(video_start), 0) | expected


def test_tags_in_another_encoding_do_no_harm(tmp_path):
    path = write(tmp_path / "a.mp4", PANORAMA)
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler"))
    assert_shows_the_panorama(path)
