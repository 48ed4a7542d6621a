"""Settings of the audio features, and what planning knows of the built-in kinds without loading them."""

from typing import Any, NamedTuple, Self

from pydantic import Field, JsonValue, model_validator

from seldflow.config.arrays import STARSS, UNKNOWN, ArrayChoice, array_as_data
from seldflow.config.base import Settings


class Traits(NamedTuple):
    audio_format: str
    cost_s: float = 0.1
    """For a minute of four channels."""
    steers: bool = False
    """Whether it has the intensity vectors that `model.steered` reads."""
    takes_video: bool = True
    """Whether it has as many bins as the video channels."""

    def conflict(self, kind: str, *, video: bool, steered: bool) -> str | None:
        """Why a model with those settings cannot take it."""
        if video and not self.takes_video:
            return f"video has 64 bins and cannot be stacked on {kind}. Use decoding.fusion"
        if steered and not self.steers:
            return f"{kind} has no intensity vectors. Set `model: {{steered: false}}`"
        return None


FOA_IV, MIC_GCC, SALSA_LITE = "foa-iv", "mic-gcc", "salsa-lite"
TRAITS = {
    FOA_IV: Traits("foa", 0.06, steers=True),
    MIC_GCC: Traits("mic"),
    SALSA_LITE: Traits("mic", 0.3, takes_video=False),
}
USUAL_KIND = {"foa": FOA_IV, "mic": MIC_GCC}


def details_of(
    audio_format: str, array: ArrayChoice | None, n_channels: int | None, options: dict[str, Any]
) -> dict[str, Any]:
    """What `audio.kinds.choice.kind_of` takes besides a name, as JSON data. Empty for all of format 1."""
    details: dict[str, Any] = {"options": options} if options else {}
    if array and (array != STARSS or audio_format == "foa"):
        details["array"] = array_as_data(array)
    if array == UNKNOWN:
        details["n_channels"] = n_channels
    return details


class FeatureSettings(Settings):
    kind: str = Field(
        FOA_IV,
        description="foa-iv (log-mel with intensity vectors), mic-gcc (log-mel with GCC-PHAT), salsa-lite, "
        "or `module:Class`.",
    )
    options: dict[str, JsonValue] = Field({}, description="Keyword arguments for a `module:Class`.")

    @model_validator(mode="after")
    def _is_known(self) -> Self:
        if self.kind not in TRAITS and ":" not in self.kind:
            raise ValueError(f"the kind {self.kind!r} is none of {', '.join(TRAITS)} or module:Class")
        if self.options and self.kind in TRAITS:
            raise ValueError("`options` is only for a module:Class")
        return self
