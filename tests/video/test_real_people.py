"""Real weights on real people: DETR, and MediaPipe's landmark network as a plug-in."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from video import scenes
from video.real_networks import BLAZE_POSE, DETR, Counted, compare, real_pair

from seldflow.config.keypoints import DetectorSettings, KeypointSettings
from seldflow.errors import SeldflowError
from seldflow.spatial.directions import angle_between_deg, to_vectors
from seldflow.video.frames import sample_frames
from seldflow.video.huggingface import HuggingFaceDetector
from seldflow.video.people import People
from seldflow.video.schedule import follow_people

pytestmark = pytest.mark.integration
FRAMES = 85


@pytest.fixture(scope="module")
def networks():
    if not (BLAZE_POSE.exists() and scenes.VTEST.exists()):
        pytest.skip("run .ci/video.sh")
    return real_pair()


def assert_close(video, every_frame, adaptive):
    errors_deg = compare(video, every_frame, adaptive)
    kept, (median_deg, high_deg) = np.isfinite(errors_deg).mean(), np.nanpercentile(errors_deg, [50, 95])
    print(f"{video.name}: kept {kept:.1%} of {len(errors_deg)}, median {median_deg:.2f}, 95% {high_deg:.2f}")
    assert len(errors_deg) > 3 * FRAMES
    assert kept >= 0.97
    assert median_deg <= 1
    assert high_deg <= 3


def test_pasted_people_are_found_once_and_located_also_across_the_seam(networks, reference_data):
    people, errors_deg, at_seam = scenes.cutouts(reference_data), [], []
    for turn, seam_deg in enumerate([180, -178, 176, 179, -172, 170, -179, 150]):
        places = [((seam_deg + 90 * ((n + turn) % 4) + 180) % 360 - 180, 20 - 9 * n) for n in range(4)]
        image = scenes.room()
        for person, place in zip(people, places, strict=True):
            scenes.paste(image, person, *place)
        found = People.join([s.people for s in follow_people([(0, image)], networks, KeypointSettings())])
        assert len(found) == 4
        apart_deg = angle_between_deg(to_vectors(*np.transpose(places))[:, None], found.directions[:, 0])
        assert sorted(apart_deg.argmin(axis=1)) == [0, 1, 2, 3]
        errors_deg.extend(apart_deg.min(axis=1))
        at_seam.extend(abs(azimuth) >= 170 for azimuth, _ in places)
    overall_deg, seam_deg = np.median(errors_deg), np.median(np.compress(at_seam, errors_deg))
    print(f"median {overall_deg:.2f}, at the seam {seam_deg:.2f}, worst {max(errors_deg):.2f}")
    assert overall_deg <= 2
    assert seam_deg <= 2


def test_a_model_folder_works_and_one_that_lacks_a_tensor_is_refused(networks, tmp_path):
    from huggingface_hub import snapshot_download
    from safetensors.torch import load_file, save_file

    snapshot = snapshot_download(
        DETR["model"], revision=DETR["revision"], allow_patterns=["*.json", "*.safetensors"]
    )
    for file in Path(snapshot).iterdir():
        shutil.copyfile(file, tmp_path / file.name)
    settings = DetectorSettings(name="huggingface", weights=tmp_path)
    _, image = next(sample_frames(scenes.VTEST, first=200))
    [found] = HuggingFaceDetector(settings, tmp_path, "auto").detect([image])
    assert (found[:, 4] > 0.9).sum() == 7
    tensors = load_file(tmp_path / "model.safetensors")
    del tensors["class_labels_classifier.bias"]
    save_file(tensors, tmp_path / "model.safetensors", {"format": "pt"})
    with pytest.raises(SeldflowError, match="1 missing"):
        HuggingFaceDetector(settings, tmp_path, "auto")


def test_the_adaptive_schedule_keeps_up_with_a_meeting(networks, reference_data, tmp_path):
    video, counted = (
        scenes.write_meeting(tmp_path / "meeting.mp4", reference_data, FRAMES / 10),
        Counted(networks),
    )
    every_frame = counted.follow(video, "every-frame", FRAMES)
    adaptive = counted.follow(video, "adaptive", FRAMES)
    assert_close(video, every_frame, adaptive)
    assert counted.detections < FRAMES / 7
    assert counted.poses < len(every_frame) / 7
    assert len(set(adaptive.track)) == 5
    near = angle_between_deg(adaptive.directions[:, 0], to_vectors(scenes.NEWCOMER_AZIMUTH_DEG, 10)) < 5
    delay_s = (adaptive.frame[near].min() + 0.5) / 10 - scenes.NEWCOMER_S
    print(f"newcomer after {delay_s:.2f} s")
    assert abs(delay_s) <= 0.5


def test_the_adaptive_schedule_keeps_up_with_pedestrians(networks):
    counted = Counted(networks)
    every_frame = counted.follow(scenes.VTEST, "every-frame", FRAMES, first=160)
    adaptive = counted.follow(scenes.VTEST, "adaptive", FRAMES, first=160)
    assert_close(scenes.VTEST, every_frame, adaptive)
    assert counted.detections < FRAMES / 2.5
    assert counted.poses < len(every_frame) / 2.5
    for track in np.flatnonzero(np.bincount(every_frame.track) >= 10):
        stay = every_frame[(every_frame.track == track) & (every_frame.confidence[:, 0] >= 0.3)]
        assert np.isfinite(compare(scenes.VTEST, stay[:6], adaptive)).any()
