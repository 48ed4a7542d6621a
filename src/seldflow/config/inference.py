"""Settings of prediction and decoding."""

from typing import Annotated, Any, Literal

from pydantic import Field

from seldflow.config.base import Ambisonics, Precision, Settings

BodyPart = Literal["mouth", "hands", "feet"]
DEFAULT_THRESHOLD = 0.5
USAGE_FILE = "usage.json"
PAPER_KEYPOINTS: dict[str, BodyPart] = {
    "Female speech": "mouth",
    "Male speech": "mouth",
    "Clapping": "mouth",
    "Laughter": "mouth",
    "Water tap/faucet": "hands",
    "Walk/footsteps": "feet",
}


class PredictionSettings(Settings):
    overlap: float = Field(0.5, ge=0, le=0.9, description="The share of a window that the next one repeats.")
    average_swaps: bool = Field(False, description="Average the outputs over the array's swaps.")
    precision: Precision = Field("float32", description="Of the network's arithmetic while predicting.")


class DecodingSettings(Settings):
    threshold: float | None = Field(
        None, gt=0, lt=1, description="The activity above which a class is on: 0.5, or 0.4 for ensembles."
    )
    tune_thresholds: bool = Field(False, description="Choose a threshold per class on the validation data.")
    unify_deg: float = Field(
        15.0, ge=0, le=180, description="Tracks of one class closer than this are merged."
    )
    fusion: bool = Field(
        False, description="Move each direction to the nearest fitting keypoint in the video."
    )
    fusion_deg: float = Field(30.0, gt=0, le=180, description="How near that keypoint must be.")
    fusion_keypoints: dict[str, BodyPart] | None = Field(
        None, description="Class name to mouth, hands or feet. By default, the table of Jiang et al."
    )

    @property
    def untuned_threshold(self) -> float:
        return self.threshold or DEFAULT_THRESHOLD

    @property
    def keypoints(self) -> dict[str, BodyPart]:
        return PAPER_KEYPOINTS if self.fusion_keypoints is None else self.fusion_keypoints


class Usage(Settings):
    """How an experiment predicts. It lies beside the model in `results/`, for `seldflow predict`."""

    prediction: PredictionSettings
    unify_deg: float
    thresholds: tuple[Annotated[float, Field(gt=0, lt=1)], ...]
    decoding: DecodingSettings | None = None
    """For fusion."""
    video: dict[str, Any] | None = None
    """The settings of the video that it fuses with."""
    ambisonics: tuple[Ambisonics, ...] = ()
    """The conventions of the project's recorded FOA files."""
