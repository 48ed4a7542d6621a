"""What the video branch's keys follow."""

import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import ValidationError

from seldflow.config.video import VideoSettings
from seldflow.files.hashing import Source
from seldflow.planning.graph import Graph
from seldflow.planning.video import plan_keypoints, plan_video
from seldflow.recordings.manifest import Recording


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plan(settings=None, **offsets):
    filmed = Recording("filmed", "train", "", video=Source("1", Path("a.mp4")), **offsets)
    arguments = (
        Graph(Path("cache")),
        VideoSettings(**settings or {}),
        [filmed, Recording("dark", "train", "")],
    )
    keypoints, gaussians = plan_keypoints(*arguments), plan_video(*arguments)
    assert list(keypoints) == list(gaussians) == ["filmed"]
    return keypoints["filmed"], gaussians["filmed"]


def changed(first, second):
    return [one.step.stage for one, other in zip(first, second, strict=True) if one.key != other.key]


def test_cheap_choices_leave_the_keypoints():
    assert changed(plan(), plan({"gaussians": {"width_deg": 20}})) == ["gaussians"]
    assert changed(plan(), plan(yaw_offset_deg=90)) == ["gaussians"]
    assert changed(plan(), plan(time_offset_s=1)) == ["keypoints", "gaussians"]
    assert changed(plan(), plan({"keypoints": {"schedule": "every-frame"}})) == ["keypoints", "gaussians"]


def test_published_weights_are_tasks_of_their_own():
    assert [task.step.stage for task in plan()[0].needs] == ["weights", "weights"]


@pytest.mark.parametrize("edited", ["own.pth", "own.py", "base.py", "deeper.py", "detr/model.safetensors"])
def test_the_key_follows_every_file_that_a_network_reads(edited):
    Path("detr").mkdir()
    contents = {
        "own.py": "_base_ = ['base.py', 'mmpose::x.py']",
        "base.py": "with read_base(): from .deeper import *",
    }
    for name in ("own.pth", "own.py", "base.py", "deeper.py", "detr/model.safetensors"):
        Path(name).write_text(contents.get(name, ""))
    pose = {"name": "mmpose", "config": "own.py", "weights": "own.pth"}
    settings = {"keypoints": {"pose": pose, "detector": {"name": "huggingface", "weights": "detr"}}}
    before = plan(settings)
    Path(edited).write_text(contents.get(edited, "") + "\nmore = 1")
    assert changed(before, plan(settings)) == ["keypoints", "gaussians"]


@pytest.mark.parametrize(
    "detector",
    [
        {"name": "yolo"},
        {"name": "huggingface", "model": "facebook/detr-resnet-50"},
        {"name": "huggingface", "model": "facebook/detr-resnet-50", "revision": "main"},
        {"name": "mmdet", "weights": "a.pth"},
        {"model": "facebook/detr-resnet-50"},
        {"options": {"size": 3}},
    ],
)
def test_settings_that_pin_nothing_or_would_be_ignored_are_refused(detector):
    with pytest.raises(ValidationError):
        VideoSettings(keypoints={"detector": detector})


def test_neither_stage_is_keyed_on_the_others_code():
    used = plan()[0].step.graph.code.used
    assert {"seldflow.video.hrnet", "seldflow.video.openmmlab_worker"} <= set(used["keypoints"])
    assert not [name for name in used["keypoints"] if name.endswith(("gaussians", "slots"))]
    assert not [name for name in used["gaussians"] if name.endswith(("keypoints", "networks"))]


def test_planning_and_plug_ins_load_nothing_heavy():
    program = (
        "import sys, seldflow.planning.video; assert 'numpy' not in sys.modules;"
        "import seldflow.jobs.keypoints, seldflow.demo.vision; assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
