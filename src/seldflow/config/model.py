"""Settings of the SELD network."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from pydantic import Field, JsonValue, PositiveInt

from seldflow.config.base import Settings

OutputForm = Literal["sed-doa", "accdoa", "multi-accdoa"]
BUILT_IN = ("resnet-conformer", "crnn-2022", "crnn-2023", "wang-1", "wang-2", "wang-3", "wang-4")
SIZES = {"channels", "width", "layers", "heads", "dropout"}
_BASELINES = ("crnn-2022", "crnn-2023")
_OF_RESNET = {"blocks_per_stage", "pool_early"}


class ModelSettings(Settings):
    name: str = Field("resnet-conformer", description=f"One of {', '.join(BUILT_IN)}, or `module:Class`.")
    output: OutputForm | None = Field(
        None, description="By default multi-accdoa for the CRNNs, and sed-doa for the others."
    )
    video: bool = Field(
        False, description="Add the 12 Gaussian channels, and train on recordings with video."
    )
    distance: bool = Field(False, description="Also predict the distance, as in DCASE 2024.")
    bounded: bool = Field(True, description="Pass directions through tanh. The 2024 baseline does not.")
    steered: bool = Field(
        False, description="Read directions from the intensity vectors of `foa-iv`, which learns much sooner."
    )
    channels: PositiveInt | None = Field(
        None,
        description="Convolution channels: 24 for the ResNet, doubling at each stage; 64 for the CRNNs.",
    )
    width: PositiveInt | None = Field(None, description="Of the Conformer (256) or the GRU (128).")
    layers: PositiveInt | None = Field(None, description="Conformer blocks (8) or GRU layers (2).")
    heads: PositiveInt | None = Field(None, description="Attention heads (8). They must divide the width.")
    dropout: float | None = Field(None, ge=0, lt=1, description="0.1 in the Conformer, 0.05 in the CRNNs.")
    blocks_per_stage: PositiveInt = Field(2, description="Residual blocks in each of the ResNet's stages.")
    pool_early: bool = Field(
        False,
        description="Pool the ResNet's time and frequency right after its stem: about five times less work.",
    )
    options: dict[str, JsonValue] = Field({}, description="Keyword arguments for a `module:Class`.")

    @property
    def form(self) -> OutputForm:
        return self.output or ("multi-accdoa" if self.name in BUILT_IN[1:] else "sed-doa")

    @property
    def unused(self) -> set[str]:
        """The sizes that only other networks have."""
        of_resnet = set() if self.name == BUILT_IN[0] else _OF_RESNET
        return of_resnet if self.name in BUILT_IN else of_resnet | SIZES


def passed_on(base: Mapping[str, Any], own: Mapping[str, Any], experiments: Iterable[Any]) -> dict[str, Any]:
    """What an experiment with the lines `own` inherits of `base`. `experiments` has the lines of each.

    An official baseline takes no sizes or steering that were set for another kind of network, unless it
    departs from the official sizes itself. Sizes that name no network are for the default one, if any
    experiment uses that.
    """
    inherited = _section(base)
    if _section(own).get("name") not in _BASELINES or inherited.get("name") in BUILT_IN[1:]:
        return dict(base)
    if SIZES & set(_section(own)):
        return dict(base)
    default_is_used = any(
        "name" not in _section(lines) and not {"extends", "ensemble"} & set(lines) for lines in experiments
    )
    if not (default_is_used or set(inherited) & {"name", *_OF_RESNET}):
        return dict(base)
    return {**base, "model": {key: inherited[key] for key in inherited if key not in {*SIZES, "steered"}}}


def _section(lines: Mapping[str, Any]) -> dict[str, Any]:
    return lines["model"] if isinstance(lines.get("model"), dict) else {}
