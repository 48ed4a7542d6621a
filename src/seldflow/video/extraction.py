"""The video branch outside the workflow, for commands and for Python."""

from pathlib import Path

import numpy as np

from seldflow.config.keypoints import LEFT_OUT, KeypointSettings
from seldflow.config.video import VideoSettings
from seldflow.errors import SeldflowError
from seldflow.files.download import obtain
from seldflow.video.frames import video_duration_s
from seldflow.video.keypoints import find_people
from seldflow.video.networks import Networks, load_networks
from seldflow.video.people import People
from seldflow.video.published import PUBLISHED
from seldflow.video.slots import encode_people


def obtain_networks(settings: KeypointSettings, weights_folder: Path) -> Networks:
    """Load both networks. Published weights that `weights_folder` lacks are downloaded into it."""
    roles = {"detector": settings.detector, "pose": settings.pose}
    for role, network in roles.items():
        for name, path in (("weights", network.weights), ("config", network.config)):
            setting = f"video.keypoints.{role}.{name}"
            if path == LEFT_OUT:
                raise SeldflowError(
                    f"The video {role} needs the file of `{setting}`, and saved settings hold no paths. "
                    "Give the project's config."
                )
            if path and not path.exists():
                raise SeldflowError(f"{path}: not found. Correct `{setting}`.")
    published = [
        obtain(PUBLISHED[n.name], weights_folder) if n.name in PUBLISHED and not n.weights else None
        for n in roles.values()
    ]
    return load_networks(settings, *published)


def extract_people(
    video: Path,
    settings: VideoSettings,
    *,
    weights_folder: Path,
    time_offset_s: float = 0.0,
    yaw_offset_deg: float = 0.0,
) -> dict[str, np.ndarray]:
    """`gaussians` (frames, 6, 2, 64), `directions` (frames, 6, 5, 3) and `confidence` (frames, 6, 5)."""
    video_duration_s(video)  # refuses a bad file before any download
    networks = obtain_networks(settings.keypoints, weights_folder)
    stretches = list(find_people(video, networks, settings.keypoints, time_offset_s=time_offset_s))
    people = People.join([stretch.people for stretch in stretches])
    return encode_people(people, stretches[-1].frames, settings.gaussians, yaw_offset_deg=yaw_offset_deg)
