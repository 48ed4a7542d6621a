"""Settings of the sound events that scenes are made of."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from seldflow.config.base import Location, OptionalLocation, Precision, Settings

AudioSetId = Annotated[str, Field(pattern=r"^/[a-z]/\w+$")]
Probability = Annotated[float, Field(ge=0, le=1)]


class EventSource(Settings):
    kind: Literal["audioset", "fsd50k", "folders"] = Field(
        default="folders",
        description="AudioSet-strong clips, FSD50K as published, or one subfolder per class.",
    )
    path: Location = Field(description="The folder that holds the audio, at any depth.")
    tables: tuple[Annotated[Path, AfterValidator(Path.expanduser)], ...] = Field(
        default=(), exclude=True, description="For `audioset`: the strong-label TSV files."
    )
    folders: dict[str, str] = Field(
        default={},
        description="For `folders`: the class of each subfolder that is not named after its class.",
    )
    filter: bool | None = Field(
        default=None,
        description="Whether the tagger checks these clips. By default it checks only `audioset`.",
    )

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if (self.kind == "audioset") != bool(self.tables):
            raise ValueError("a source of kind audioset needs `tables`, and no other kind takes them")
        if self.folders and self.kind != "folders":
            raise ValueError("only a source of kind folders takes `folders`")
        return self

    @property
    def filtered(self) -> bool:
        return self.kind == "audioset" if self.filter is None else self.filter


class TaggerSettings(Settings):
    name: str = Field(default="cnn14", description="`cnn14` (PANNs), or a plug-in as `module:Class`.")
    weights: OptionalLocation = Field(
        default=None, description="A checkpoint. Cnn14's is downloaded by default."
    )
    labels: OptionalLocation = Field(
        default=None,
        description="The tagger's outputs, as in AudioSet's class_labels_indices.csv. "
        "Cnn14's are downloaded by default.",
    )
    precision: Precision = Field(
        default="float32", description="The number format that the network computes in."
    )


class ClassFilter(Settings):
    thd1: Probability | None = Field(default=None, description="Replaces the common `thd1` for this class.")
    thd2: Probability | None = Field(default=None, description="Replaces the common `thd2` for this class.")
    allow: tuple[AudioSetId, ...] = Field(
        default=(),
        description="Further tags that never reject a clip of this class, even those of other classes.",
    )


class FilterSettings(Settings):
    thd1: Probability = Field(default=0.05, description="A clip's own class must score above this.")
    thd2: Probability = Field(default=0.3, description="Every foreign tag must score below this.")
    classes: dict[str, ClassFilter] = Field(default={}, description="Exceptions, by class name.")
    neutral: tuple[AudioSetId, ...] = Field(
        default=("/m/02qldy", "/m/01h8n0", "/m/0brhx", "/m/028v0c", "/t/dd00093"),
        description="Tags that are never foreign, with their descendants: Narration, Conversation, "
        "Speech synthesizer, Silence and Acoustic environment.",
    )


class CutSettings(Settings):
    shortest_s: float = Field(default=0.05, ge=0.01, description="Shorter segments and clips are left out.")
    join_to_s: float = Field(
        default=0.5,
        ge=0,
        le=10,
        description="Shorter AudioSet segments are joined until they are longer than this.",
    )
    silence_db: float = Field(
        default=30,
        gt=0,
        description="A frame this far below the clip's loudest one is silent, and gets no label.",
    )
    background: tuple[AudioSetId, ...] = Field(
        default=("/m/093_4n", "/t/dd00125", "/t/dd00126", "/t/dd00127", "/m/01b9nn", "/m/01jnbd"),
        description="Labels that do not count as overlap: Background noise, the three kinds of Inside, "
        "Reverberation and Echo.",
    )


class EventSettings(Settings):
    sources: dict[Annotated[str, Field(pattern=r"^[\w.-]+$")], EventSource] = Field(
        default={}, description="Collections of sound events, under names of your choice."
    )
    class_ids: dict[str, tuple[AudioSetId, ...]] = Field(
        default={},
        description="The AudioSet ids of each class, by its name. "
        "An entry replaces the built-in one for that STARSS class.",
    )
    ontology: OptionalLocation = Field(
        default=None, description="AudioSet's ontology.json. Downloaded by default."
    )
    cut: CutSettings = Field(default=CutSettings(), description="How clips are cut from their sources.")
    tagger: TaggerSettings = Field(default=TaggerSettings(), description="The network that scores clips.")
    filter: FilterSettings = Field(default=FilterSettings(), description="Which scores keep a clip.")
