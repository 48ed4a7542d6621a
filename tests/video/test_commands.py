"""`keypoints`, `augment` and `plot`, and pixel swapping from end to end."""

import json

import cv2
import numpy as np
import pytest
import soundfile
import yaml
from video.scenes import encode

from seldflow.cache import store
from seldflow.cli import video as commands
from seldflow.config.video import VideoSettings
from seldflow.demo.figures import write_video
from seldflow.errors import SeldflowError
from seldflow.recordings.audio_files import write_audio
from seldflow.spatial.channels import CAPSULES, foa_gains
from seldflow.spatial.directions import angle_between_deg, to_vectors
from seldflow.spatial.swaps import SWAPS
from seldflow.video.augmenting import swap_video
from seldflow.video.drawing import LABEL_COLOUR, PART_COLOURS, draw_frame
from seldflow.video.extraction import extract_people
from seldflow.video.frames import decode, video_duration_s

DEMO = {"detector": {"name": "seldflow.demo.vision:Detector"}, "pose": {"name": "seldflow.demo.vision:Pose"}}
SETTINGS = VideoSettings(keypoints=DEMO)
PLACE = "dev-train-tau/fold3_room4_mix001"
MOUTHS = to_vectors([20, 178, -88], [15, -10, 5])


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """Three figures, of whom the first makes a noise. The MIC channels are four cardioids."""
    root = tmp_path_factory.mktemp("project") / "raw"
    noise = np.random.default_rng(0).normal(0, 0.1, (48_000, 1))
    write_audio(root / f"foa_dev/{PLACE}.wav", noise * foa_gains(MOUTHS[0]))
    write_audio(root / f"mic_dev/{PLACE}.wav", noise * (1 + CAPSULES @ MOUTHS[0]) / 2)
    write_video(root / f"video_dev/{PLACE}.mp4", np.tile(MOUTHS, (20, 1, 1)), seed=0, fps=25)
    (labels := root / f"metadata_dev/{PLACE}.csv").parent.mkdir(parents=True)
    labels.write_text("".join(f"{frame},1,2,20,15,150\n" for frame in range(20)))
    write_audio(root / "foa_dev/dev-test-tau/fold3_room4_mix001.wav", noise[:2400] * foa_gains(MOUTHS[1]))
    (root.parent / "config.yaml").write_text(yaml.safe_dump({"video": {"keypoints": DEMO}}))
    return root


@pytest.fixture(scope="module")
def swapped(dataset):
    commands.augment(dataset, dataset.parent / "swapped")
    return dataset.parent / "swapped"


@pytest.fixture(scope="module")
def found(dataset):
    out = dataset.parent / "people"
    commands.keypoints([dataset / f"video_dev/{PLACE}.mp4"], out, config=dataset.parent / "config.yaml")
    return out / "fold3_room4_mix001.keypoints.h5"


@pytest.mark.parametrize("swap", SWAPS, ids=lambda swap: str(swap.number))
def test_swapped_video_audio_and_labels_agree_with_swapped_keypoints(dataset, swapped, swap, tmp_path):
    stem = f"{PLACE}_acs{swap.number}"
    original, variant = (
        extract_people(video, SETTINGS, weights_folder=tmp_path)["directions"]
        for video in (dataset / f"video_dev/{PLACE}.mp4", swapped / f"video_dev/{stem}.mp4")
    )
    assert variant.shape == (20, 6, 5, 3)
    assert not variant[:, 3:].any()
    expected = swap.vectors(original[:, :3])
    slots = angle_between_deg(expected[0, :, None, 0], variant[0, :, 0]).argmin(axis=1)
    error_deg = angle_between_deg(expected, variant[:, slots])
    assert error_deg.max() < 0.75  # one pixel

    foa, mic = (soundfile.read(swapped / f"{kind}_dev/{stem}.wav")[0] for kind in ("foa", "mic"))
    heard = [foa[:, 0] @ foa[:, [3, 1, 2]], mic.std(axis=0) @ CAPSULES]
    rows = np.loadtxt(swapped / f"metadata_dev/{stem}.csv", delimiter=",")
    assert rows[7, [0, 1, 2, 5]].tolist() == [7, 1, 2, 150]
    speaker = variant[0, slots[angle_between_deg(original[0, :3, 0], MOUTHS[0]).argmin()], 0]
    assert angle_between_deg([*heard, to_vectors(*rows[0, 3:5])], speaker).max() < 1


def test_variants_keep_their_folders_and_lengths(swapped):
    assert len(list(swapped.glob("foa_dev/*/fold3_room4_mix001_acs?.wav"))) == 16
    assert video_duration_s(swapped / f"video_dev/{PLACE}_acs1.mp4") == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("out", ["raw", "raw/foa_dev/more", ".", "people"])
def test_augment_spares_raw_data_and_other_files(dataset, found, out):
    before = sorted(dataset.parent.rglob("*"))
    with pytest.raises(SeldflowError, match="--out"):
        commands.augment(dataset, dataset.parent / out)
    assert sorted(dataset.parent.rglob("*")) == before


def test_augment_replaces_its_own_files_and_no_others(tmp_path):
    write_audio(tmp_path / "raw/foa_dev/dev-train/a.wav", np.full((2400, 4), 0.25))
    for _ in range(2):
        commands.augment(tmp_path / "raw", tmp_path / "out")
    write_audio(tmp_path / "raw/foa_dev/dev-train/b.wav", np.full((2400, 4), 0.5))
    for name in ("a_acs1.wav", "b_acs1.wav"):  # one edited, and one never written
        (mine := tmp_path / "out/foa_dev/dev-train" / name).write_text("mine")
        with pytest.raises(SeldflowError, match=name):
            commands.augment(tmp_path / "raw", tmp_path / "out")
        assert mine.read_text() == "mine"
        mine.unlink()


def test_the_files_describe_themselves_and_hold_what_python_gets(dataset, found, tmp_path):
    encoded = found.with_name("fold3_room4_mix001.gaussians.h5")
    for path in (found, encoded):
        with store.open_file(path) as file:
            assert (file.attrs["rate_hz"], len(file.attrs["source_hash"])) == (10, 32)
            assert json.loads(file.attrs["settings"])
            for array in file.values():
                assert len(array.attrs["axes"].split(",")) == array.ndim
                assert array.attrs["xxh3"] == store.checksum(array[()])
        assert str(dataset.parent).encode() not in path.read_bytes()
    arrays = extract_people(dataset / f"video_dev/{PLACE}.mp4", SETTINGS, weights_folder=tmp_path)
    np.testing.assert_equal(dict(store.read(encoded)), arrays)


def test_a_video_that_starts_late_has_nobody_before_it(dataset, tmp_path):
    video = dataset / f"video_dev/{PLACE}.mp4"
    arrays = extract_people(video, SETTINGS, weights_folder=tmp_path, time_offset_s=-1, yaw_offset_deg=40)
    assert arrays["gaussians"].any(axis=(1, 2, 3)).tolist() == [False] * 10 + [True] * 20
    assert angle_between_deg(arrays["directions"][15, :, 0], to_vectors(60, 15)).min() < 0.5


def test_videos_with_one_stem_are_refused_before_any_work(dataset, tmp_path):
    videos = [tmp_path / folder / "take.mp4" for folder in ("monday", "friday")]
    with pytest.raises(SeldflowError, match="would both write"):
        commands.keypoints(videos, tmp_path, config=dataset.parent / "config.yaml")


def test_settings_without_their_paths_are_refused(dataset, tmp_path):
    saved = VideoSettings(keypoints={**DEMO, "pose": {"weights": "own.pth"}}).model_dump(mode="json")
    assert "own.pth" not in json.dumps(saved)
    with pytest.raises(SeldflowError, match=r"video\.keypoints\.pose\.weights"):
        extract_people(dataset / f"video_dev/{PLACE}.mp4", VideoSettings(**saved), weights_folder=tmp_path)


def test_plot_puts_the_label_round_the_speakers_mouth(dataset, found, tmp_path):
    video, labels = dataset / f"video_dev/{PLACE}.mp4", dataset / f"metadata_dev/{PLACE}.csv"
    commands.plot(video, tmp_path / "a.png", found, labels, time=1.5)
    image = cv2.imread(str(tmp_path / "a.png"), cv2.IMREAD_COLOR_RGB)
    x, y = 160 * 960 // 360, 75 * 480 // 180
    assert tuple(image[y, x]) == tuple(draw_frame(video, found)[y, x]) == PART_COLOURS[0]
    assert tuple(image[y, x - 12]) == tuple(image[y + 12, x]) == LABEL_COLOUR
    commands.plot(video, tmp_path / "a.mp4", labels=labels)
    assert video_duration_s(tmp_path / "a.mp4") == pytest.approx(2)
    with pytest.raises(SeldflowError, match="itself"):
        commands.plot(video, video, found)


def test_swapped_video_keeps_its_timestamps_at_any_width(tmp_path):
    image = np.zeros((50, 102, 3), np.uint8)
    image[10:20, 10:20] = (200, 40, 40)
    times_s = np.cumsum([0, 0.033, 0.25, 0.017, 0.1, 0.04, 0.04])
    swap_video(encode(tmp_path / "a.mkv", [image] * 7, 25, times_s=times_s), {SWAPS[0]: tmp_path / "b.mp4"})
    shown = list(decode(tmp_path / "b.mp4"))
    np.testing.assert_allclose([each.start_s for each in shown], times_s, atol=1e-3)
    # The first variant moves the picture a quarter turn to the right, and turns it upside down.
    np.testing.assert_allclose(shown[3].frame.to_ndarray(format="rgb24")[35, 41], (200, 40, 40), atol=8)
