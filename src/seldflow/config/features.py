"""Settings of the audio features."""

from typing import Literal

from pydantic import Field

from seldflow.config.base import Settings

FeatureKind = Literal["foa-iv", "mic-gcc", "salsa-lite"]

AUDIO_FORMAT = {"foa-iv": "foa", "mic-gcc": "mic", "salsa-lite": "mic"}
FEATURE_SHAPE = {"foa-iv": (7, 64), "mic-gcc": (10, 64), "salsa-lite": (7, 382)}
"""(channel, bin) of each kind."""


class FeatureSettings(Settings):
    kind: FeatureKind = Field(
        "foa-iv",
        description="Log-mel with intensity vectors (FOA), log-mel with GCC-PHAT or SALSA-lite (MIC).",
    )
