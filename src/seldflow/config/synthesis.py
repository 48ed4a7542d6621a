"""Settings of the synthetic scenes."""

import math
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from seldflow.config.arrays import PRESETS, STARSS, UNKNOWN, ArrayChoice, ArrayGeometry, geometry_of
from seldflow.config.base import Ambisonics, Location, OptionalLocation, Settings

AudioFormat = Literal["foa", "mic"]
MAX_SCENES = 1_000_000


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("give the lower bound first")
    return bounds


Range = Annotated[tuple[float, float], AfterValidator(_ordered)]
_Size = Annotated[float, Field(ge=2, le=100)]
_Decay = Annotated[float, Field(ge=0, le=3)]
_Distance = Annotated[float, Field(ge=0.3)]
_Elevation = Annotated[float, Field(ge=-80, le=80)]
_Positive = Annotated[float, Field(ge=0)]


class Shoebox(Settings):
    """The ranges that simulated rooms are drawn from."""

    side_m: Annotated[tuple[_Size, _Size], AfterValidator(_ordered)] = Field(
        default=(4.0, 12.0), description="Length and width."
    )
    height_m: Annotated[tuple[_Size, _Size], AfterValidator(_ordered)] = Field(
        default=(2.6, 4.0), description="Height."
    )
    rt60_s: Annotated[tuple[_Decay, _Decay], AfterValidator(_ordered)] = Field(
        default=(0.15, 0.6), description="Reverberation time; 0 is anechoic."
    )
    distance_m: Annotated[tuple[_Distance, _Distance], AfterValidator(_ordered)] = Field(
        default=(1.0, 3.0), description="From the microphone to a source, as far as the walls allow."
    )
    elevation_deg: Annotated[tuple[_Elevation, _Elevation], AfterValidator(_ordered)] = Field(
        default=(-45.0, 45.0), description="Elevation of sources."
    )


class SimulatedRooms(Shoebox):
    kind: Literal["simulated"] = Field(default="simulated", description="Shoebox rooms, in both formats.")
    count: int = Field(default=20, ge=1, le=999, description="How many rooms.")


class TauRooms(Settings):
    kind: Literal["tau-srir"] = Field(description="The TAU-SRIR database.")
    path: Location = Field(description="The folder with rirdata.mat, measinfo.mat and the rirs_*.mat files.")
    only: tuple[str, ...] = Field(
        default=(), description="Room names such as `gym`. By default all that are there."
    )
    noise: OptionalLocation = Field(
        default=None, description="TAU-SNoise_DB. Without it, ambience is simulated."
    )


class MeasuredRoom(Settings):
    kind: Literal["sofa", "folder"] = Field(description="A SOFA file, or a folder of responses, per format.")
    foa: OptionalLocation = Field(default=None, description="The FOA file or folder.")
    mic: OptionalLocation = Field(default=None, description="The MIC file or folder, for the same positions.")
    table: OptionalLocation = Field(
        default=None,
        description="For `folder`: the table of directions. By default directions.csv in the folder.",
    )
    ambisonics: Ambisonics = Field(
        default="auto", description="Of the FOA responses. `auto` is what a file declares, else acn-sn3d."
    )
    origin: Literal["auto", "listener", "room"] = Field(
        default="auto",
        description="For `sofa`: what SourcePosition is measured from. `auto` asks the direct sound.",
    )

    @model_validator(mode="after")
    def _check_formats(self) -> Self:
        if not (self.foa or self.mic):
            raise ValueError("give `foa`, `mic` or both")
        return self


RoomSource = SimulatedRooms | TauRooms | MeasuredRoom


def _simulated_by_default(room: object) -> object:
    return {"kind": "simulated", **room} if isinstance(room, dict) else room


_Room = Annotated[RoomSource, Field(discriminator="kind"), BeforeValidator(_simulated_by_default)]
_Rooms = Annotated[tuple[_Room, ...], Field(min_length=1)]


class SceneRecipe(Settings):
    duration_s: float = Field(default=60, ge=1, le=3600, description="The length of a scene.")
    polyphony: int = Field(default=2, ge=1, le=10, description="The most labelled events at one time.")
    same_class_overlap: bool = Field(default=True, description="Whether two events of one class may overlap.")
    gap_s: Annotated[tuple[_Positive, _Positive], AfterValidator(_ordered)] = Field(
        default=(0.5, 4.0), description="The pause between events, in each of the `polyphony` layers."
    )
    longest_event_s: float = Field(default=10, ge=0.1, description="Longer clips give an excerpt.")
    level_db: Range = Field(
        default=(-38.0, -24.0), description="An event's RMS level at the microphone, in dBFS."
    )
    snr_db: Range | None = Field(
        default=(6.0, 30.0), description="Events over ambient noise; null for no noise."
    )
    moving_share: float = Field(
        default=0.5, ge=0, le=1, description="The chance that an event that may move does."
    )
    shortest_move_s: float = Field(default=2, ge=0, description="Shorter events stand still.")
    speed_deg_s: Annotated[tuple[_Positive, _Positive], AfterValidator(_ordered)] = Field(
        default=(10.0, 40.0), description="The angular speed of moving events."
    )
    static_classes: tuple[str, ...] | None = Field(
        default=None,
        description="Classes that never move. By default STARSS's from doors to knocks (7 to 12).",
    )
    balance: float = Field(
        default=1,
        ge=0,
        le=1,
        description="At 0 classes occur as often as they have clips; at 1, equally often.",
    )
    class_weights: dict[str, Annotated[float, Field(gt=0)]] = Field(
        default={},
        description="Factors on how often classes occur, such as 3 for one that is rare in real data.",
    )
    interference_db: Range = Field(
        default=(-44.0, -30.0), description="The level of interfering sounds, in dBFS."
    )


class SynthesisSettings(Settings):
    scenes: int | None = Field(
        default=None, ge=0, le=MAX_SCENES, description="How many training scenes to make."
    )
    hours: float | None = Field(
        default=None, ge=0, description="The same, as a duration. The default is none."
    )
    validation_scenes: int = Field(
        default=0,
        ge=0,
        le=MAX_SCENES,
        description="Further scenes, from held-out clips and `validation_rooms`.",
    )
    held_out_share: float = Field(
        default=0.1, ge=0, lt=1, description="The share of source files that only validation scenes may use."
    )
    sources: tuple[str, ...] | None = Field(
        default=None,
        description="Which of `events.sources` to use. By default all that are not `interference`.",
    )
    interference: tuple[str, ...] = Field(
        default=(), description="Sources of kind `folders` whose files are all mixed in without labels."
    )
    rooms: _Rooms = Field(
        default=(SimulatedRooms(),), description="The rooms of training scenes, used in turn."
    )
    validation_rooms: _Rooms = Field(
        default=(SimulatedRooms(count=4),), description="Those of validation scenes."
    )
    formats: tuple[AudioFormat, ...] = Field(
        default=("foa", "mic"), min_length=1, description="The formats to render, where the room has them."
    )
    array: ArrayChoice | None = Field(
        default=None,
        description="The array that hears the scenes, as a dataset's `array`. Any but `starss` gives MIC "
        "alone. By default that of the datasets, if they have one and rooms are simulated; else `starss`.",
    )
    scene: SceneRecipe = Field(default=SceneRecipe(), description="What a scene holds.")
    seed: int = Field(default=0, ge=0, description="Decides the simulated rooms and every scene.")

    @model_validator(mode="after")
    def _check_amount(self) -> Self:
        if self.scenes is not None and self.hours is not None:
            raise ValueError("give `scenes` or `hours`, not both")
        if self.training_scenes > MAX_SCENES:
            raise ValueError(f"`hours` comes to more than the limit of {MAX_SCENES:,} scenes")
        if self.validation_scenes and not self.held_out_share:
            raise ValueError("`validation_scenes` needs a `held_out_share` above 0")
        return self

    @model_validator(mode="after")
    def _check_array(self) -> Self:
        if self.array == UNKNOWN:
            raise ValueError("scenes cannot be made for an unknown array. Give its geometry")
        if self.own_array and not self.suits_any_array:
            raise ValueError(
                "scenes for an array other than starss need simulated rooms and the format mic. "
                "Remove the array, or the measured rooms and the choice of formats"
            )
        return self

    @property
    def own_array(self) -> ArrayGeometry | None:
        """None for STARSS's, which measured rooms have and which is made together with FOA."""
        geometry = geometry_of(self.array)
        return None if geometry == PRESETS[STARSS] else geometry

    @property
    def suits_any_array(self) -> bool:
        rooms = (*self.rooms, *(self.validation_rooms if self.validation_scenes else ()))
        return "mic" in self.formats and all(room.kind == "simulated" for room in rooms)

    @property
    def training_scenes(self) -> int:
        return self.scenes or math.ceil(round((self.hours or 0) * 3600 / self.scene.duration_s, 6))
