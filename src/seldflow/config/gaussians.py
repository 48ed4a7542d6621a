"""Settings of the Gaussian vectors."""

from pydantic import Field

from seldflow.config.base import Settings


class GaussianSettings(Settings):
    width_deg: float = Field(10.0, ge=1, le=90, description="Standard deviation of the horizontal Gaussian.")
    height_deg: float = Field(10.0, ge=1, le=90, description="Standard deviation of the vertical Gaussian.")
    min_confidence: float = Field(0.3, gt=0, le=1, description="A less confident keypoint counts as absent.")
