"""Rule `gaussians`: put a recording's people into six slots, and encode their mouths."""

from pathlib import Path

from seldflow.config.gaussians import GaussianSettings
from seldflow.video.slots import write_gaussians


def run(output: Path, *, settings: GaussianSettings, keypoints: Path, yaw_offset_deg: float) -> None:
    write_gaussians(output, keypoints, settings, yaw_offset_deg)
