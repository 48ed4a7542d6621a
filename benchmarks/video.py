"""The video branch against mmdet and mmpose, on one core. Run `.ci/video.sh` first.

The default networks' weights are random here, so two factors are measured apart: what a call of each
architecture costs, and how many calls the adaptive schedule saves with a pair of real networks. The recipe's
cost is their product, plus our decoding and bookkeeping.
"""

import sys
import tempfile
from itertools import islice
from pathlib import Path

from benchmarks.harness import REFERENCE_DATA, ROOT, Usage, ask, best, call, row

# The scenes and the real networks are the tests'. An installed package may own the name `tests`.
sys.path.append(str(ROOT / "tests"))

_FRAMES = 61
_BOXES = [[460, 371, 681, 723], [1116, 429, 1329, 674], [205, 492, 345, 649]]


def write_clips(folder):
    """Each clip's name, path, first frame and target."""
    from video import scenes

    meeting = scenes.write_meeting(Path(folder, "meeting.mp4"), REFERENCE_DATA, _FRAMES / 10)
    return [("meeting panorama", str(meeting), 0, "20x"), ("vtest.avi", str(scenes.VTEST), 160, "5x")]


def _first_frames(videos):
    from seldflow.video.frames import sample_frames

    return [next(sample_frames(Path(video)))[1] for video in videos]


def peer_calls(folder, videos):
    """Seconds per box for the pose, and per frame of each video for the detector. Leaves `hrnet.pth`."""
    from video.stand_ins import ask_openmmlab

    return ask_openmmlab("seconds", Path(folder), _first_frames(videos), [_BOXES] * len(videos))


def our_calls(folder, videos):
    from seldflow.runtime.tuning import tune_pytorch

    tune_pytorch()
    import numpy as np
    import torch
    from video.stand_ins import random_faster_rcnn

    from seldflow.config.keypoints import DetectorSettings, PoseSettings
    from seldflow.video.faster_rcnn import FasterRcnn
    from seldflow.video.hrnet import Hrnet
    from seldflow.video.panorama import detect_around

    images = _first_frames(videos)
    torch.save(random_faster_rcnn(images[0]).state_dict(), weights := Path(folder, "faster-rcnn.pth"))
    detector = FasterRcnn(DetectorSettings(weights=weights), weights, "auto")
    pose, boxes = Hrnet(PoseSettings(), Path(folder, "hrnet.pth"), "auto"), np.array(_BOXES, float)
    return {
        "detector": [best(lambda i=image: detect_around(detector, [i], 0.35), 3) for image in images],
        "pose": best(lambda: pose.estimate(images[:1] * len(boxes), boxes), 3) / len(boxes),
    }


class _Replay:
    """Records a pose network's answers, and then repeats them at no cost."""

    def __init__(self, pose):
        self.pose, self.answers = pose, {}

    def estimate(self, images, boxes):
        if boxes.tobytes() not in self.answers:
            self.answers[boxes.tobytes()] = self.pose.estimate(images, boxes)
        return self.answers[boxes.tobytes()]


def count_calls(video, first):
    """Detections and poses of each schedule, and the adaptive one's seconds outside the networks."""
    from video.real_networks import Counted, real_pair

    from seldflow.video.networks import Networks

    detector, pose = real_pair()
    counted, calls = Counted(Networks(detector, _Replay(pose))), []
    for schedule in ("every-frame", "adaptive"):
        counted.follow(Path(video), schedule, _FRAMES, first)
        calls.append((counted.detections, counted.poses))
    return *calls, best(lambda: counted.follow(Path(video), "adaptive", _FRAMES, first))


def decoding(video, frames):
    from seldflow.video.frames import sample_frames

    return best(lambda: sum(1 for _ in islice(sample_frames(Path(video)), frames)), 2)


def write_figures(video, minutes):
    import numpy as np

    from seldflow.demo.figures import write_video
    from seldflow.spatial.directions import to_vectors

    walk_deg = 0.5 * np.arange(600 * minutes)[:, None] * [1, 0, 0]
    write_video(Path(video), to_vectors(walk_deg + np.array([0, 90, 180]), [20, -10, -10]), seed=0)


def demo_stage(video):
    from seldflow.config.keypoints import KeypointSettings
    from seldflow.demo.vision import Detector, Pose
    from seldflow.files.hashing import Source
    from seldflow.video.keypoints import write_keypoints
    from seldflow.video.networks import Networks

    output, networks = Path(video).with_suffix(".h5"), Networks(Detector(), Pose())
    return best(lambda: write_keypoints(output, Source("", Path(video)), networks, KeypointSettings()))


def _network_rows(folder, clips):
    videos = [video for _, video, _, _ in clips]
    (peer, _), (ours, peak_mb) = ask(peer_calls, folder, videos), ask(our_calls, folder, videos)

    def compared(work, size, ours_s, name, peer_s, target=None):
        return row(work, "Python", size, Usage(ours_s, peak_mb), name, Usage(peer_s), target)

    yield compared(
        "HRNet-W48, per call", "one person", ours["pose"], "mmpose, with its flip test", peer["pose"]
    )
    for index, (name, video, first, target) in enumerate(clips):
        ours_s, peer_s = ours["detector"][index], peer["detector"][index]
        yield compared("Faster R-CNN, per call", f"one frame of {name}", ours_s, "mmdet", peer_s)
        (every, adaptive, rest_s), _ = ask(count_calls, video, first)
        every_s, adaptive_s = (looks * ours_s + poses * ours["pose"] for looks, poses in (every, adaptive))
        saved = f"{name}: {adaptive[0]} of {every[0]} detections, {adaptive[1]} of {every[1]} poses"
        yield compared("Calls saved", saved, adaptive_s, "our networks on every frame", every_s)
        recipe = "mmdet + mmpose on every frame", every[0] * peer_s + every[1] * peer["pose"]
        yield compared(
            "Keypoints in all", f"{_FRAMES / 10} s of {name}", adaptive_s + rest_s, *recipe, target
        )


def measure():
    with tempfile.TemporaryDirectory() as folder:
        clips, _ = ask(write_clips, folder)
        yield from _network_rows(folder, clips)
        for size, video, frames in (
            ("6.1 s, 1920 x 960 at 29.97 frames/s", clips[0][1], _FRAMES),
            ("79 s, 768 x 576 at 10 frames/s", clips[1][1], 790),
        ):
            ours = call(decoding, video, frames)
            yield row("Decoding and sampling", "Python", size, ours, "real time", Usage(frames / 10))
        for minutes in (1, 20):
            call(write_figures, figures := f"{folder}/figures.mp4", minutes)
            ours, size = call(demo_stage, figures), f"{minutes} min"
            yield row(
                "Keypoints with the demo's plug-ins", "Python", size, ours, "real time", Usage(60 * minutes)
            )
