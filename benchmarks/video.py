"""The video branch against mmdet and mmpose, on one core: `python -m benchmarks video`.

Run `.ci/video.sh` first. The default networks' weights are random here, so two factors are measured apart:
what a call of each architecture costs, and how many calls the adaptive schedule saves with a pair of real
networks. The recipe's cost is their product, plus our decoding and bookkeeping.
"""

import multiprocessing
import os
import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.harness import ONE_CORE, REFERENCE_DATA, Usage, best, row
from seldflow.config.keypoints import DetectorSettings, KeypointSettings, PoseSettings
from seldflow.files.hashing import Source
from seldflow.video.frames import sample_frames
from seldflow.video.keypoints import write_keypoints
from seldflow.video.networks import Networks
from seldflow.video.panorama import detect_around

# The scenes and the real networks are the tests'. An installed package may own the name `tests`.
sys.path.append(str(Path(__file__).parents[1] / "tests"))
from video import scenes

_FRAMES = 61
_BOXES = [[460, 371, 681, 723], [1116, 429, 1329, 674], [205, 492, 345, 649]]


def _peak_mb():
    """Unlike getrusage, this does not inherit the peak of the process that started this one."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024


def _per_call(folder, videos):
    """Ours, then the peers': seconds per box for the pose, and per frame of each video for the detector."""
    import torch
    from video.stand_ins import ask_openmmlab, random_faster_rcnn

    from seldflow.video.faster_rcnn import FasterRcnn
    from seldflow.video.hrnet import Hrnet

    images = [next(sample_frames(video))[1] for video in videos]
    peer = ask_openmmlab("seconds", folder, images, [_BOXES] * len(images))
    torch.save(random_faster_rcnn(images[0]).state_dict(), weights := folder / "faster-rcnn.pth")
    detector = FasterRcnn(DetectorSettings(weights=weights), weights, "auto")
    pose, boxes = Hrnet(PoseSettings(), folder / "hrnet.pth", "auto"), np.array(_BOXES, float)
    return {
        "detector": [best(lambda i=image: detect_around(detector, [i], 0.35), 3) for image in images],
        "pose": best(lambda: pose.estimate(images[:1] * len(boxes), boxes), 3) / len(boxes),
        "peak_mb": _peak_mb(),
    }, peer


class _Replay:
    """Records a pose network's answers, and then repeats them at no cost."""

    def __init__(self, pose):
        self.pose, self.answers = pose, {}

    def estimate(self, images, boxes):
        if boxes.tobytes() not in self.answers:
            self.answers[boxes.tobytes()] = self.pose.estimate(images, boxes)
        return self.answers[boxes.tobytes()]


def _calls(video, first):
    """Detections and poses of each schedule, and the adaptive one's seconds outside the networks."""
    from video.real_networks import Counted, real_pair

    detector, pose = real_pair()
    counted, calls = Counted(Networks(detector, _Replay(pose))), []
    for schedule in ("every-frame", "adaptive"):
        counted.follow(video, schedule, _FRAMES, first)
        calls.append((counted.detections, counted.poses))
    return *calls, best(lambda: counted.follow(video, "adaptive", _FRAMES, first))


def _decoding(video):
    return best(lambda: sum(1 for _ in islice(sample_frames(video), _FRAMES)), 2)


def _demo_stage(video):
    from seldflow.demo.vision import Detector, Pose

    output, networks = video.with_suffix(".h5"), Networks(Detector(), Pose())
    return best(lambda: write_keypoints(output, Source("", video), networks, KeypointSettings())), _peak_mb()


def _write_figures(video, minutes):
    from seldflow.demo.figures import write_video
    from seldflow.spatial.directions import to_vectors

    walk_deg = 0.5 * np.arange(600 * minutes)[:, None] * [1, 0, 0]
    write_video(video, to_vectors(walk_deg + np.array([0, 90, 180]), [20, -10, -10]), seed=0)


def measure() -> list[dict]:
    """Times are CPU seconds."""
    rows = []

    def add(work, size, ours_s, peer=None, peer_s=None, target=None, peak_mb=None):
        rows.append(
            row(
                work,
                "Python",
                size,
                Usage(ours_s, peak_mb),
                peer,
                Usage(peer_s, None),
                target and f"{target}x",
            )
        )

    # Each measurement has a process of its own, so that its threads and its peak memory are its own.
    before = os.environ.copy()
    os.environ.update(ONE_CORE, SELDFLOW_DEVICE="cpu")
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    try:
        with tempfile.TemporaryDirectory() as name, pool:
            _measure(Path(name), lambda *call: pool.submit(*call).result(), add)
    finally:
        os.environ.clear()
        os.environ.update(before)
    return rows


def _measure(folder, run, add):
    meeting = scenes.write_meeting(folder / "meeting.mp4", REFERENCE_DATA, _FRAMES / 10)
    clips = [("meeting panorama", meeting, 0, 20), ("vtest.avi", scenes.VTEST, 160, 5)]
    ours, peer = run(_per_call, folder, [clip[1] for clip in clips])
    add(
        "HRNet-W48, per call",
        "one person",
        ours["pose"],
        "mmpose, with its flip test",
        peer["pose"],
        None,
        ours["peak_mb"],
    )
    for index, (name, video, first, target) in enumerate(clips):
        ours_s, peer_s = ours["detector"][index], peer["detector"][index]
        add("Faster R-CNN, per call", f"one frame of {name}", ours_s, "mmdet", peer_s)
        every, adaptive, rest_s = run(_calls, video, first)
        every_s, adaptive_s = (float(np.dot(calls, [ours_s, ours["pose"]])) for calls in (every, adaptive))
        saved = f"{name}: {adaptive[0]} of {every[0]} detections, {adaptive[1]} of {every[1]} poses"
        add("Calls saved", saved, adaptive_s, "our networks on every frame", every_s)
        recipe_s = float(np.dot(every, [peer_s, peer["pose"]]))
        size = f"{_FRAMES / 10} s of {name}"
        add("Keypoints in all", size, adaptive_s + rest_s, "mmdet + mmpose on every frame", recipe_s, target)
    size = f"{_FRAMES / 10} s, 1920 x 960 at 29.97 frames/s"
    add("Decoding and sampling", size, run(_decoding, meeting), "real time", _FRAMES / 10)
    for minutes in (1, 20):
        _write_figures(figures := folder / "figures.mp4", minutes)
        seconds, peak_mb = run(_demo_stage, figures)
        add(
            "Keypoints with the demo's plug-ins",
            f"{minutes} min",
            seconds,
            "real time",
            60 * minutes,
            None,
            peak_mb,
        )
