"""What a detector and a pose network must do, and loading them by name."""

from collections.abc import Mapping, Sequence
from functools import cache
from inspect import signature
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from seldflow.config.keypoints import KeypointSettings, NetworkSettings
from seldflow.errors import SeldflowError
from seldflow.runtime.plugins import load_class

DETECTORS = {
    "faster-rcnn": "seldflow.video.faster_rcnn:FasterRcnn",
    "huggingface": "seldflow.video.huggingface:HuggingFaceDetector",
    "mmdet": "seldflow.video.openmmlab:MmdetDetector",
}
POSES = {"hrnet": "seldflow.video.hrnet:Hrnet", "mmpose": "seldflow.video.openmmlab:MmposePose"}


class Detector(Protocol):
    def detect(self, images: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
        """For each RGB image (height, width, 3), its people (n, 5): left, top, right, bottom, score."""


class Pose(Protocol):
    def estimate(self, images: Sequence[np.ndarray], boxes: np.ndarray) -> np.ndarray:
        """For n RGB images with one box each (n, 4), the points (n, points, 3): x, y, confidence."""


class Networks(NamedTuple):
    detector: Detector
    pose: Pose

    def runs_on(self) -> dict[str, str]:
        """`device` and `precision`, from the `runs_on` attribute of the networks that have one."""
        known = [network.runs_on for network in self if hasattr(network, "runs_on")]
        names = ("device", "precision") if known else ()
        return {name: ", ".join(dict.fromkeys(found[name] for found in known)) for name in names}


@cache
def load_networks(
    settings: KeypointSettings, published_detector: Path | None = None, published_pose: Path | None = None
) -> Networks:
    """The paths are those of the published weights, for networks that use them."""
    return Networks(
        _load(settings.detector, DETECTORS, "detector", published_detector, settings.precision),
        _load(settings.pose, POSES, "pose network", published_pose, settings.precision),
    )


def _load(
    network: NetworkSettings, built_in: Mapping[str, str], role: str, published: Path | None, precision: str
) -> Any:
    found = load_class(network.name, built_in, role=role)
    if network.name in built_in:
        return found(network, network.weights or published, precision)
    method = "detect" if role == "detector" else "estimate"
    if not hasattr(found, method):
        raise SeldflowError(f"The {role} {network.name!r} has no method `{method}`.")
    options = network.options | ({"weights": network.weights} if network.weights else {})
    try:
        signature(found).bind(**options)
    except TypeError as error:
        raise SeldflowError(f"The {role} {network.name!r} does not fit its `options`: {error}.") from error
    return found(**options)
