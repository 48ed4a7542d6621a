"""Checkpoints, and the default networks against the plain libraries."""

from collections import OrderedDict

import numpy as np
import pytest
import torch
from video.scenes import encode
from video.stand_ins import random_faster_rcnn

from seldflow.config.keypoints import DetectorSettings, KeypointSettings, PoseSettings
from seldflow.errors import SeldflowError
from seldflow.files.hashing import Source
from seldflow.jobs import keypoints
from seldflow.runtime.devices import describe, pick_dtype
from seldflow.video.checkpoints import read_checkpoint
from seldflow.video.extraction import obtain_networks
from seldflow.video.faster_rcnn import FasterRcnn
from seldflow.video.hrnet import HeatmapNetwork, Hrnet, read_network
from seldflow.video.panorama import overlap
from seldflow.video.people import read_people
from seldflow.video.published import PUBLISHED

IMAGE = np.random.default_rng(0).integers(0, 255, (12, 24, 3), np.uint8).repeat(8, 0).repeat(8, 1)
GPU = pytest.param(
    "cuda", marks=[pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]
)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.fixture(scope="module")
def faster_rcnn(tmp_path_factory):
    """A file with the tensor names of 2019, as the published one has, and what torchvision finds."""
    model = random_faster_rcnn(IMAGE, min_size=96, max_size=160, rpn_post_nms_top_n_test=20)
    model.roi_heads.box_predictor.cls_score.bias.data[1] = 6
    state = OrderedDict()
    for name, tensor in model.state_dict().items():
        old = name.replace("rpn.head.conv.0.0.", "rpn.head.conv.")
        old = old.replace(".0.weight", ".weight").replace(".0.bias", ".bias") if ".fpn." in name else old
        if "num_batches" not in name:
            state[old] = tensor
    torch.save(
        state, path := tmp_path_factory.mktemp("weights") / "own.pth", _use_new_zipfile_serialization=False
    )
    with torch.no_grad():
        [found] = model([torch.tensor(IMAGE).permute(2, 0, 1) / 255])
    return path, torch.column_stack([found["boxes"], found["scores"]])[found["labels"] == 1].numpy()


@pytest.fixture(scope="module")
def hrnet_state():
    torch.manual_seed(0)
    return HeatmapNetwork(32, 133).state_dict()


@pytest.mark.parametrize("device", ["cpu", GPU])
@pytest.mark.parametrize(("precision", "least_overlap"), [("float32", 0.98), ("bfloat16", 0.9)])
def test_faster_rcnn_finds_what_torchvision_finds(faster_rcnn, monkeypatch, device, precision, least_overlap):
    monkeypatch.setenv("SELDFLOW_DEVICE", device)
    path, expected = faster_rcnn
    detector = FasterRcnn(DetectorSettings(weights=path, size_px=160, proposals=20), path, precision)
    found, again = detector.detect([IMAGE, IMAGE])
    assert len(expected) >= 5
    assert np.median(overlap(expected[:, None, :4], found[:, :4]).max(axis=1)) > least_overlap
    assert found.shape == again.shape
    if (device, precision) == ("cpu", "float32"):
        np.testing.assert_allclose(found, expected, atol=0.01)


@pytest.mark.parametrize("device", ["cpu", GPU])
def test_hrnet_in_16_bits_stays_near_float32(hrnet_state, tmp_path, monkeypatch, device):
    torch.save({"state_dict": hrnet_state}, tmp_path / "a.pth")
    found = []
    for place, precision in (("cpu", "float32"), (device, "bfloat16")):
        monkeypatch.setenv("SELDFLOW_DEVICE", place)
        pose = Hrnet(PoseSettings(input_height_px=256, flip_test=True), tmp_path / "a.pth", precision)
        found.append(pose.estimate([IMAGE], np.array([[60.0, 10, 110, 80]]))[0])
    assert pose.runs_on["precision"] == "bfloat16"
    assert np.median(np.linalg.norm(found[0][:, :2] - found[1][:, :2], axis=1)) < 0.5


@pytest.mark.parametrize("device", ["cpu", GPU])
def test_the_job_runs_the_default_networks(faster_rcnn, hrnet_state, tmp_path, monkeypatch, device):
    monkeypatch.setenv("SELDFLOW_DEVICE", device)
    torch.save({"state_dict": hrnet_state}, tmp_path / "pose.pth")
    detector = DetectorSettings(size_px=160, proposals=2, threshold=0.5)
    settings = KeypointSettings(detector=detector, pose={"input_height_px": 256})
    files = {"detector": {"published": faster_rcnn[0]}, "pose": {"published": tmp_path / "pose.pth"}}
    video = Source("1", encode(tmp_path / "a.mp4", [IMAGE] * 5, 10))
    keypoints.run(tmp_path / "a.h5", settings=settings, files=files, video=video, time_offset_s=0.0)
    people, made = read_people(tmp_path / "a.h5")
    assert set(people.frame) == set(range(5))
    np.testing.assert_allclose(np.linalg.norm(people.directions, axis=-1), 1, atol=1e-5)
    place = torch.device(device)
    assert describe(place, pick_dtype("auto", place)).items() <= made.items()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda state: state.pop("backbone.bn1.running_var"), "1 missing"),
        (lambda state: state.update({"neck.weight": torch.ones(1)}), "1 unknown"),
        (lambda state: state.update({"backbone.conv1.weight": torch.ones(1)}), "size mismatch"),
        (lambda state: state.pop("head.final_layer.weight"), "name: mmpose"),
    ],
)
def test_missing_and_wrong_keys_are_errors(hrnet_state, tmp_path, change, message):
    change(state := dict(hrnet_state))
    torch.save({"state_dict": state}, tmp_path / "wrong.pth")
    with pytest.raises(SeldflowError, match=rf"wrong\.pth.*{message}"):
        read_network(tmp_path / "wrong.pth")


def test_loading_runs_no_code_in_either_format(tmp_path):
    content = {"state_dict": {"a": torch.ones(2)}, "meta": {"hook": Touches(tmp_path / "ran")}}
    torch.save(content, tmp_path / "new.pth")
    torch.save(content, tmp_path / "old.pth", _use_new_zipfile_serialization=False)
    assert read_checkpoint(tmp_path / "new.pth")[0]["a"].tolist() == [1, 1]
    with pytest.raises(SeldflowError, match="without running code"):
        read_checkpoint(tmp_path / "old.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("kept", [0, 0.1, 0.9])
def test_a_truncated_checkpoint_is_named(tmp_path, zipped, kept):
    torch.save({"a": torch.ones(1000)}, path := tmp_path / "cut.pth", _use_new_zipfile_serialization=zipped)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(SeldflowError, match=r"cut\.pth"):
        read_checkpoint(path)


def test_a_wrong_file_in_the_weights_folder_is_refused_and_kept(tmp_path):
    for published in PUBLISHED.values():
        (tmp_path / published.filename).write_bytes(b"an error page")
    with pytest.raises(SeldflowError, match="checksum"):
        obtain_networks(KeypointSettings(), tmp_path)
    assert len(list(tmp_path.iterdir())) == 2


def test_the_default_detectors_address_is_torchvisions():
    from torchvision.models.detection import FasterRCNN_ResNet50_FPN_Weights

    assert PUBLISHED["faster-rcnn"].url == FasterRCNN_ResNet50_FPN_Weights.COCO_V1.url


@pytest.mark.parametrize(
    ("detector", "message"),
    [
        ({"name": "seldflow.demo.vision:Pose"}, "no method `detect`"),
        ({"name": "seldflow.demo.vision:Detector", "options": {"size": 3}}, "size"),
    ],
)
def test_an_unfit_plug_in_is_named(tmp_path, detector, message):
    with pytest.raises(SeldflowError, match=message):
        obtain_networks(
            KeypointSettings(detector=detector, pose={"name": "seldflow.demo.vision:Pose"}), tmp_path
        )
