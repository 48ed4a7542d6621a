"""Settings of person detection and pose estimation."""

from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from seldflow.config.base import OptionalLocation, Precision, Settings

LEFT_OUT = Path("(left out)")
"""Stands for a path in a dump, so that settings read back never fall to published weights unnoticed."""


class NetworkSettings(Settings):
    built_in: ClassVar[tuple[str, ...]]

    name: str
    weights: OptionalLocation = Field(
        None, description="Your own checkpoint (a folder for `huggingface`) in place of the published one."
    )
    config: OptionalLocation = Field(None, description="The config file of an `mmdet` or `mmpose` model.")
    options: dict[str, Any] = Field({}, description="Keyword arguments for a `module:Class` plug-in.")

    @model_validator(mode="after")
    def _fits_its_name(self) -> Self:
        plug_in, openmmlab = ":" in self.name, self.name in ("mmdet", "mmpose")
        if not plug_in and self.name not in self.built_in:
            raise ValueError(f"`name` is {self.name!r}; use {', '.join(self.built_in)} or module:Class")
        if openmmlab and not (self.weights and self.config):
            raise ValueError(f"{self.name} needs both `config` and `weights`")
        if self.config and not openmmlab:
            raise ValueError(f"`config` is for mmdet and mmpose, and {self.name} would ignore it")
        if self.options and not plug_in:
            raise ValueError(f"`options` is for plug-ins, and {self.name} would ignore it")
        return self

    @model_serializer(mode="wrap")
    def _mark_paths(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return dump(self) | {name: str(LEFT_OUT) for name in ("weights", "config") if getattr(self, name)}


class DetectorSettings(NetworkSettings):
    built_in = ("faster-rcnn", "huggingface", "mmdet")

    name: str = Field("faster-rcnn", description="faster-rcnn, huggingface, mmdet or `module:Class`.")
    model: str | None = Field(None, description="For `huggingface`: the model's name on the hub.")
    revision: str | None = Field(
        None, pattern="^[0-9a-f]{40}$", description="The commit of `model`. A branch could change unnoticed."
    )
    threshold: float = Field(0.7, ge=0.1, le=1, description="The score from which a box is a person.")
    size_px: int = Field(
        1333, ge=64, le=8192, description="The longest side that `faster-rcnn` and `huggingface` see."
    )
    proposals: int = Field(
        300,
        ge=1,
        le=10_000,
        description="Regions that `faster-rcnn` classifies. torchvision's default is 1000.",
    )

    @model_validator(mode="after")
    def _names_one_model(self) -> Self:
        from_hub = self.name == "huggingface" and not self.weights
        if from_hub and not (self.model and self.revision):
            raise ValueError("huggingface needs `model` and `revision` (a commit), or a folder as `weights`")
        if not from_hub and (self.model or self.revision):
            raise ValueError("`model` and `revision` are for `name: huggingface` without `weights`")
        return self


class PoseSettings(NetworkSettings):
    built_in = ("hrnet", "mmpose")

    name: str = Field("hrnet", description="hrnet, mmpose or `module:Class`.")
    flip_test: bool = Field(
        False, description="For `hrnet` and `mmpose`: average with the mirrored picture, at twice the cost."
    )
    input_height_px: Literal[256, 384] = Field(
        384, description="For `hrnet`: the height of the crops that its `weights` were trained on."
    )


class KeypointSettings(Settings):
    detector: DetectorSettings = Field(default_factory=DetectorSettings, description="Finds people's boxes.")
    pose: PoseSettings = Field(default_factory=PoseSettings, description="Finds the keypoints in a box.")
    schedule: Literal["adaptive", "every-frame"] = Field(
        "adaptive",
        description="`adaptive` runs the networks where the picture changed; `every-frame` is the paper's.",
    )
    precision: Precision = Field(
        "auto", description="Of faster-rcnn, huggingface and hrnet. `auto` is 16 bits where that is native."
    )
    key_frame_s: float = Field(
        6.0, gt=0, description="`adaptive` looks again after this long, even if nothing moved."
    )
    motion_threshold: int = Field(
        14, ge=1, le=254, description="The change of a pixel, of 255 levels, that `adaptive` takes as motion."
    )
