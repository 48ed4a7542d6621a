"""Our HRNet and our back ends against mmdet and mmpose in their own environment."""

import json
import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
import yaml
from video.scenes import encode
from video.stand_ins import ask_openmmlab

from seldflow.cache import store
from seldflow.config.keypoints import DetectorSettings, PoseSettings
from seldflow.errors import SeldflowError
from seldflow.recordings.audio_files import write_audio
from seldflow.recordings.layout import layout_path
from seldflow.video.heatmaps import mirrored_order
from seldflow.video.hrnet import Hrnet
from seldflow.video.openmmlab import MmdetDetector, MmposePose
from seldflow.video.openmmlab_environment import environment_prefix
from seldflow.video.people import read_people

pytestmark = pytest.mark.integration
CONDA = Path(__file__).parents[2] / ".envs/conda"


@pytest.fixture(scope="module")
def photos(reference_data):
    """The four photos, and in each the boxes of the people who have keypoints."""
    if not environment_prefix().is_dir():
        pytest.skip("run `seldflow setup-openmmlab`")
    folder, boxes = reference_data / "people", {}
    for person in json.loads((folder / "test_coco_wholebody.json").read_text())["annotations"]:
        x, y, width, height = person["bbox"]
        if person["num_keypoints"]:
            boxes.setdefault(person["image_id"], []).append([x, y, x + width, y + height])
    images = [cv2.imread(str(folder / f"{number:012}.jpg"), cv2.IMREAD_COLOR_RGB) for number in boxes]
    return images, list(boxes.values())


@pytest.fixture(scope="module")
def hrnet(photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hrnet")
    return folder, ask_openmmlab("keypoints", folder, *photos)


@pytest.fixture(scope="module")
def small(photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    return folder, ask_openmmlab("small-models", folder, *photos)


def estimate(pose, photos):
    images = [image for image, boxes in zip(*photos, strict=True) for _ in boxes]
    return pose.estimate(images, np.concatenate(photos[1]))


def files(folder, name):
    return {"config": str(folder / f"{name}.py"), "weights": str(folder / f"{name}.pth")}


@pytest.mark.parametrize("flip_test", [False, True])
def test_hrnet_gives_mmposes_keypoints_from_a_checkpoint_of_2020(photos, hrnet, flip_test):
    folder, answer = hrnet
    found = estimate(Hrnet(PoseSettings(flip_test=flip_test), folder / "hrnet.pth", "float32"), photos)
    expected = np.array(answer["flipped" if flip_test else "plain"])
    error_px = np.linalg.norm(found[..., :2] - expected[..., :2], axis=-1)
    print(f"{error_px.size} points, at most {error_px.max():.4f} px apart")
    assert found.shape == (12, 133, 3)
    assert error_px.max() < 0.5
    np.testing.assert_allclose(found[..., 2], expected[..., 2], atol=1e-3)


def test_mirrored_points_are_mmposes(hrnet):
    assert mirrored_order(133).tolist() == hrnet[1]["flip_indices"]


def test_the_mmpose_back_end_reads_a_checkpoint_of_2020(photos, hrnet):
    folder, answer = hrnet
    settings = PoseSettings(name="mmpose", flip_test=True, **files(folder, "hrnet"))
    found = MmposePose(settings, settings.weights, "auto").estimate(photos[0][:1], np.array(photos[1][0]))
    np.testing.assert_allclose(found, answer["flipped"][:1], atol=0.05)


def test_the_back_ends_return_what_the_libraries_do(photos, small):
    folder, answer = small
    detector = DetectorSettings(name="mmdet", **files(folder, "detector"))
    [people] = MmdetDetector(detector, detector.weights, "auto").detect(photos[0][:1])
    assert len(people) > 0
    np.testing.assert_allclose(people, answer["people"], atol=0.05)
    pose = PoseSettings(name="mmpose", **files(folder, "pose"))
    np.testing.assert_allclose(
        estimate(MmposePose(pose, pose.weights, "auto"), photos), answer["points"], atol=0.05
    )


def test_another_models_checkpoint_is_refused(small, tmp_path):
    torch.save({"state_dict": {"other.weight": torch.ones(1)}}, tmp_path / "other.pth")
    settings = PoseSettings(name="mmpose", config=small[0] / "pose.py", weights=tmp_path / "other.pth")
    with pytest.raises(SeldflowError, match=r"other\.pth.*missing.*unknown"):
        MmposePose(settings, settings.weights, "auto")


@pytest.mark.parametrize("deployment", ["setup-openmmlab", "--sdm conda"])
def test_the_back_ends_run_through_the_workflow(photos, small, tmp_path, deployment):
    image = cv2.resize(photos[0][0], (640, 320))
    for split, stem in (("train", "fold3_room1_mix001"), ("test", "fold4_room2_mix001")):
        paths = {
            medium: layout_path(tmp_path / "data", medium, split, stem, site="own")
            for medium in ("foa", "labels", "video")
        }
        for path in paths.values():
            path.parent.mkdir(parents=True)
        write_audio(paths["foa"], np.random.default_rng(len(split)).normal(0, 0.1, (24_000, 4)))
        paths["labels"].write_text("0,1,0,30,-10\n")
        encode(paths["video"], [image] * 10, 10)
    detector = {"name": "mmdet", **files(small[0], "detector")}
    networks = {"detector": detector, "pose": {"name": "mmpose", **files(small[0], "pose")}}
    config = {"datasets": [{"path": "data"}], "video": {"keypoints": networks}, "model": {"video": True}}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    command = [Path(sys.executable).with_name("seldflow"), "run", "--cores", "2", "features"]
    environment = os.environ | {"SELDFLOW_OPENMMLAB": str(environment_prefix())}
    if deployment == "--sdm conda":
        if not CONDA.is_dir():
            pytest.skip("run .ci/video.sh")
        command += ["--sdm", "conda", "--conda-prefix", CONDA.with_name("deployed")]
        environment |= {"SELDFLOW_OPENMMLAB": "/nowhere", "PATH": f"{CONDA}/condabin:{os.environ['PATH']}"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    people, made = read_people(next(tmp_path.glob("cache/keypoints/*/*.h5")))
    assert set(people.frame) == set(range(10))
    assert json.loads(made["settings"])["pose"]["name"] == "mmpose"
    assert store.read(next(tmp_path.glob("cache/gaussians/*/*.h5")))["gaussians"].shape == (10, 6, 2, 64)
