"""Gaussian vectors, their pixel swapping, the six slots, and the five parts."""

import numpy as np
import pytest

from seldflow.config.gaussians import GaussianSettings
from seldflow.errors import SeldflowError
from seldflow.spatial.directions import normalize, to_angles, to_vectors
from seldflow.spatial.swaps import SWAPS
from seldflow.video.gaussians import encode, fuse_into, swap_gaussians
from seldflow.video.heatmaps import decode_dark
from seldflow.video.parts import part_indices, reduce_points
from seldflow.video.people import People
from seldflow.video.slots import assign_slots, encode_people

WIDTHS = {"width_deg": 11.25, "height_deg": 5.625}  # two bins each


def people(frames):
    """From the tracks in each frame. A track's number is its height, and its azimuth in degrees."""
    frame, track = np.array([(k, t) for k, tracks in enumerate(frames) for t in tracks]).T
    directions = to_vectors(np.repeat(track[:, None], 5, axis=1), 10)
    return People(
        frame, track, track[:, None] * [0, 0, 1, 1], np.ones(len(frame)), directions, np.ones((len(frame), 5))
    )


def test_the_vectors_peak_at_the_mouth_and_wrap_at_the_seam():
    across, down = encode(to_vectors(180 - 5.625 / 2, 90 - 2.8125 * 20.5), **WIDTHS)
    np.testing.assert_allclose(across[[0, 2, 62, 60]], np.exp([0, -0.5, -0.5, -2]), atol=1e-5)
    np.testing.assert_allclose(down[[20, 18, 22, 63]], [1, np.exp(-0.5), np.exp(-0.5), 0], atol=1e-5)


@pytest.mark.parametrize("swap", SWAPS, ids=lambda swap: str(swap.number))
def test_swapped_vectors_equal_those_of_swapped_keypoints(swap):
    mouths = normalize(np.random.default_rng(0).normal(size=(100, 6, 3)))
    mouths[:, 4] = 0
    gaussians, expected = encode(mouths, **WIDTHS), encode(swap.vectors(mouths), **WIDTHS)
    np.testing.assert_allclose(swap_gaussians(gaussians, swap), expected, atol=1e-5)
    fused = np.full((19, 500, 64), 7, np.float32).transpose(1, 0, 2)
    fuse_into(fused[:, 7:], gaussians, swap)
    np.testing.assert_allclose(fused[:, 7:], expected.reshape(100, 12, 64).repeat(5, axis=0), atol=1e-5)
    assert (fused[:, :7] == 7).all()
    assert not fused[:, 15:17].any()


def test_those_in_view_keep_their_slots_and_the_nearest_get_the_free_ones():
    rows = people([[1, 2, 3, 4, 5, 6, 7], [1, 2, 3, 4, 5, 6, 7, 9], [1, 2, 3, 4, 6, 7, 9]])
    slots = assign_slots(rows)
    assert slots[rows.frame == 0].tolist() == [-1, 5, 4, 3, 2, 1, 0]
    assert slots[rows.frame == 1].tolist() == [-1, 5, 4, 3, 2, 1, 0, -1]
    assert slots[rows.frame == 2].tolist() == [-1, 5, 4, 3, 1, 0, 2]


def test_someone_who_returns_gets_their_slot_back():
    assert assign_slots(people([[2, 1], [1], [1, 3], [1, 2, 3]])).tolist() == [0, 1, 1, 1, 2, 1, 0, 2]


def test_yaw_turns_directions_and_unconfident_parts_are_zero():
    rows = people([[170], [170]])
    rows.confidence[1, 0] = 0.1
    arrays = encode_people(rows, 3, GaussianSettings(), yaw_offset_deg=30)
    np.testing.assert_allclose(to_angles(arrays["directions"][0, 0, 0]), (-160, 10), atol=1e-4)
    assert arrays["gaussians"][0, 0, 0].argmax() == 60  # 340 of 360 degrees from the left edge
    assert arrays["directions"][1, 0].any(axis=1).tolist() == [False, True, True, True, True]
    assert not arrays["gaussians"][1:].any()


def test_whole_body_points_are_averaged_across_the_seam():
    points = np.zeros((1, 133, 3))
    points[0, 71:81], points[0, 81:91] = (1916, 480, 0.8), (8, 480, 0.8)
    points[0, 91:112], points[0, 112:], points[0, 17:20] = (100, 500, 0.5), (200, 500, 0.6), (300, 900, 0.7)
    parts = reduce_points(points, width=1920, height=960)[0]
    np.testing.assert_allclose(parts[:4], [(2, 480, 0.8), (100, 500, 0.5), (200, 500, 0.6), (300, 900, 0.7)])
    assert parts[4, 2] == 0


def test_other_skeletons_are_read_by_name():
    names = ["right_ankle", "upper_neck", "head_top", "left_wrist"]
    assert part_indices(4, names) == [[1, 2], [3], [], [], [0]]
    with pytest.raises(SeldflowError, match="21 points"):
        part_indices(21)


def test_dark_finds_a_gaussians_centre_between_pixels():
    y, x = np.mgrid[:96, :72]
    heatmap = 0.9 * np.exp(-((x - 30.3) ** 2 + (y - 50.6) ** 2) / 18)
    np.testing.assert_allclose(decode_dark(heatmap[None])[0], (30.3, 50.6, 0.89), atol=0.01)
