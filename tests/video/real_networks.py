"""A detector and a pose network with real weights, and the comparison of the two schedules on them."""

from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import xxhash
from scipy.optimize import linear_sum_assignment
from scipy.special import expit

from seldflow.config.keypoints import KeypointSettings
from seldflow.spatial.directions import angle_between_deg
from seldflow.video.frames import sample_frames, video_size
from seldflow.video.networks import Networks, load_networks
from seldflow.video.people import People
from seldflow.video.schedule import follow_people

BLAZE_POSE = Path(__file__).parents[2] / ".envs" / "pose_landmark_full.tflite"
DETR = {
    "name": "huggingface",
    "model": "facebook/detr-resnet-50",
    "revision": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
}


class BlazePose:
    """MediaPipe's landmark network as a plug-in, for tests only."""

    def __init__(self, weights):
        import openvino

        hints = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
        self.model = openvino.Core().compile_model(str(weights), "CPU", hints)

    def estimate(self, images, boxes):
        found = []
        for image, box in zip(images, boxes, strict=True):
            side = 1.4 * (box[2:] - box[:2]).max()
            corner, scale = (box[:2] + box[2:] - side) / 2, 256 / side
            crop = cv2.warpAffine(image, np.column_stack([np.eye(2), -corner]) * scale, (256, 256))
            marks = self.model(crop[None] / np.float32(255))["Identity"].reshape(39, 5)
            points = np.column_stack([marks[:, :2] / scale + corner, expit(marks[:, 3])])
            found.append([points[[9, 10]].mean(axis=0), *points[[19, 20, 31, 32]]])
        return np.array(found)


def real_pair():
    pose = {"name": f"{__name__}:BlazePose", "weights": BLAZE_POSE}
    return load_networks(KeypointSettings(detector=DETR, pose=pose))


class Counted:
    """Counts the pictures and boxes that a schedule asks about. No picture is detected twice."""

    def __init__(self, networks):
        self.networks, self.known = networks, {}
        self.detections = self.poses = 0

    def detect(self, images):
        self.detections += len(images)
        keys = [xxhash.xxh3_64_hexdigest(image) for image in images]
        for key, image in zip(keys, images, strict=True):
            if key not in self.known:
                [self.known[key]] = self.networks.detector.detect([image])
        return [self.known[key] for key in keys]

    def estimate(self, images, boxes):
        self.poses += len(boxes)
        return self.networks.pose.estimate(images, boxes)

    def follow(self, video, schedule, frames, first=0):
        self.detections = self.poses = 0
        sampled = islice(sample_frames(video, first=first), frames)
        stretches = follow_people(sampled, Networks(self, self), KeypointSettings(schedule=schedule))
        return People.join([stretch.people for stretch in stretches])


def compare(video, reference, other):
    """The mouth error in degrees for each reference row with a confident mouth; NaN where it is missed.

    People are paired by their boxes, so that a wrong mouth counts as an error and not as a miss.
    """
    width, _ = video_size(video)
    reference, other = (people[people.confidence[:, 0] >= 0.3] for people in (reference, other))
    errors = []
    for frame in np.unique(reference.frame):
        wanted, found = reference.at(frame), other.at(frame)
        offset = (wanted.boxes[:, None] - found.boxes + width / 2) % width - width / 2
        distance = np.abs(offset).mean(axis=-1) / (wanted.boxes[:, 3] - wanted.boxes[:, 1])[:, None]
        error = np.full(len(wanted), np.nan)
        for row, column in zip(*linear_sum_assignment(np.minimum(distance, 0.25)), strict=True):
            if distance[row, column] < 0.25:
                error[row] = angle_between_deg(wanted.directions[row, 0], found.directions[column, 0])
        errors.extend(error)
    return np.array(errors)
