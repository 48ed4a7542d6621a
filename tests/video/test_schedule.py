"""Both schedules on drawn figures, whose true directions are known."""

import tracemalloc

import numpy as np
import pytest
from video.real_networks import Counted

from seldflow.config.keypoints import KeypointSettings
from seldflow.demo.figures import write_video
from seldflow.demo.vision import Detector, Pose
from seldflow.errors import SeldflowError
from seldflow.files.hashing import Source
from seldflow.spatial.directions import angle_between_deg, to_vectors
from seldflow.video.keypoints import write_keypoints
from seldflow.video.networks import Networks
from seldflow.video.panorama import detect_around

DEMO = Networks(Detector(), Pose())


def film(tmp_path, azimuths_deg, elevations_deg=5, schedule="adaptive", **options):
    """The people found in a video of figures at azimuths (frames, people), and the calls that it took."""
    mouths = to_vectors(azimuths_deg, elevations_deg)
    write_video(tmp_path / "a.mp4", mouths, seed=0, **options)
    counted = Counted(DEMO)
    return mouths, counted.follow(tmp_path / "a.mp4", schedule, len(mouths)), counted


def errors_deg(mouths, people):
    """For each row, how far it is from the figure that its track began with."""
    apart = angle_between_deg(np.nan_to_num(mouths[people.frame]), people.directions[:, :1])
    figure = {track: apart[people.track == track][0].argmin() for track in set(people.track)}
    return apart[np.arange(len(people)), [figure[track] for track in people.track]]


@pytest.mark.parametrize("schedule", ["adaptive", "every-frame"])
@pytest.mark.parametrize(("width", "fps"), [(480, 10), (1100, 25)])
def test_a_walker_crosses_the_seam_as_one_person(tmp_path, schedule, width, fps):
    azimuths = np.column_stack([np.linspace(140, 240, 70), np.full(70, 20)])
    mouths, people, _ = film(tmp_path, azimuths, schedule=schedule, width=width, fps=fps)
    assert np.bincount(people.track).tolist() == [70, 70]
    assert errors_deg(mouths, people).max() < 1
    assert people.confidence.min() == 1


def test_people_who_pass_each_other_keep_their_tracks(tmp_path):
    walk = np.linspace(-50, 50, 80)
    mouths, people, _ = film(tmp_path, np.column_stack([walk, -walk]), [20, -5])
    assert np.bincount(people.track).tolist() == [80, 80]
    assert errors_deg(mouths, people).max() < 1


def test_a_still_room_is_looked_at_on_key_frames_only(tmp_path):
    mouths, people, counted = film(tmp_path, np.tile([180.0, 60, -30], (130, 1)))
    assert (counted.detections, counted.poses, len(people)) == (3, 9, 390)
    assert errors_deg(mouths, people).max() < 0.5


def test_swaying_is_followed_between_poses(tmp_path):
    mouths, people, counted = film(tmp_path, 40 + 2 * np.sin(np.arange(73)[:, None] / 2))
    assert errors_deg(mouths, people).max() < 0.7
    assert counted.poses < 20


@pytest.mark.parametrize("stay", [6, 25])
@pytest.mark.parametrize("arrival", [13, 15, 17, 19, 22, 24])
def test_a_visitor_is_seen_within_a_frame_of_coming_and_going(tmp_path, arrival, stay):
    azimuths = np.tile([60, np.nan], (62, 1))
    azimuths[arrival : arrival + stay, 1] = -100
    _, people, _ = film(tmp_path, azimuths)
    seen = people.frame[(people.track == 1) & (people.confidence[:, 0] > 0.3)]
    assert abs(seen.min() - arrival) <= 1
    assert abs(seen.max() - (arrival + stay - 1)) <= 1


def test_an_empty_room_has_no_people(tmp_path):
    _, people, counted = film(tmp_path, np.full((30, 1), np.nan))
    assert (len(people), counted.poses) == (0, 0)


class Replies:
    def __init__(self, *rows):
        self.rows = rows

    def detect(self, images):
        return [self.rows]


@pytest.mark.parametrize(
    ("seen", "expected"),
    [
        ([(0, 50, 20, 150, 0.6), (770, 50, 820, 150, 0.9)], [(770, 50, 820, 150, 0.9)]),  # a sliver
        ([(20, 50, 60, 150, 0.9), (821, 50, 861, 150, 0.8)], [(21, 50, 61, 150, 0.9)]),  # whole twice
        ([(80, 50, 160, 150, 0.8), (880, 60, 900, 120, 0.9)], [(80, 50, 160, 150, 0.9)]),
        ([(0, 50, 150, 300, 0.9), (700, 50, 900, 300, 0.9)], [(-100, 50, 150, 300, 0.9)]),  # cut twice
        (
            [(10, 50, 40, 150, 0.9), (850, 50, 890, 150, 0.8)],
            [(10, 50, 40, 150, 0.9), (50, 50, 90, 150, 0.8)],
        ),
    ],
)
def test_views_from_both_sides_of_the_seam_are_merged(seen, expected):
    [found] = detect_around(Replies(*seen), [np.zeros((400, 800, 3), np.uint8)], 0.5)
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("row", [(1, 2, 3, 4), (1, 2, 30, 40, np.nan)])
def test_a_detector_that_breaks_the_protocol_is_refused(row):
    with pytest.raises(SeldflowError, match="etect"):
        detect_around(Replies(row), [np.zeros((40, 80, 3), np.uint8)], 0.5)


def test_memory_does_not_grow_with_the_video(tmp_path):
    peaks = []
    for frames in (800, 9600):
        write_video(
            tmp_path / "a.mp4", np.tile(to_vectors([0, 90, 180], 0), (frames, 1, 1)), seed=0, width=320
        )
        tracemalloc.start()
        write_keypoints(tmp_path / "a.h5", Source("", tmp_path / "a.mp4"), DEMO, KeypointSettings())
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    read_ahead_bytes = 12 * 320 * 160 * 3  # how full that queue gets is chance
    assert peaks[1] < peaks[0] + read_ahead_bytes
