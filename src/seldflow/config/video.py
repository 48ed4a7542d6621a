"""Settings of the video branch. Each half has a module, which keeps its code out of the other's key."""

from pydantic import Field

from seldflow.config.base import Settings
from seldflow.config.gaussians import GaussianSettings
from seldflow.config.keypoints import KeypointSettings


class VideoSettings(Settings):
    keypoints: KeypointSettings = Field(
        default_factory=KeypointSettings, description="Finding people. A change runs the networks again."
    )
    gaussians: GaussianSettings = Field(
        default_factory=GaussianSettings, description="Encoding people. A change costs seconds."
    )
