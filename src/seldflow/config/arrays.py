"""Settings of microphone arrays, and the presets."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from seldflow.config.base import Settings
from seldflow.config.yaml_files import parse_yaml, read_yaml
from seldflow.errors import SeldflowError

Point = tuple[float, float, float]
MAX_MICROPHONES = 64
_LARGEST_M = 2.0


class ArrayGeometry(Settings):
    microphones_m: tuple[Point, ...] = Field(
        min_length=2,
        max_length=MAX_MICROPHONES,
        description="Each channel's [x, y, z] in metres: x to the front, y to the left, z up.",
    )
    baffle: Literal["open", "rigid"] = Field(
        "open", description="`rigid` for microphones on the surface of a hard sphere around the origin."
    )
    directivity: Literal["omni", "cardioid"] = Field("omni", description="Of each microphone.")
    facing: tuple[Point, ...] | None = Field(
        None, description="Where each cardioid points. By default, away from the array's centre."
    )

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        points = self.microphones_m
        if max(math.dist(a, b) for a in points for b in points) > _LARGEST_M:
            raise ValueError(f"the array is over {_LARGEST_M:g} m across. Give `microphones_m` in metres")
        if self.facing and (self.directivity == "omni" or len(self.facing) != len(points)):
            raise ValueError("`facing` is for cardioids, and needs a direction for each microphone")
        if len(set(zip(points, self.facing or points, strict=True))) < len(points):
            raise ValueError("two microphones are in the same place")
        if self.facing and not all(map(any, self.facing)):
            raise ValueError("a direction in `facing` is [0, 0, 0]")
        radii = [math.hypot(*point) for point in points]
        if self.baffle == "rigid" and min(radii) < 0.98 * max(radii):
            raise ValueError("on a rigid sphere, all microphones must be equally far from the origin")
        return self


def _on_sphere(radius_m: float, azimuths_deg: str, elevations_deg: str) -> tuple[Point, ...]:
    azimuths, elevations = (map(math.radians, map(float, t.split())) for t in (azimuths_deg, elevations_deg))
    return tuple(
        (radius_m * math.cos(a) * math.cos(e), radius_m * math.sin(a) * math.cos(e), radius_m * math.sin(e))
        for a, e in zip(azimuths, elevations, strict=True)
    )


_RESPEAKER_M = 0.02285
_EIGENMIKE_AZIMUTHS = (
    "0 32 0 328 0 45 69 45 0 315 291 315 91 90 90 89 180 212 180 148 180 225 249 225 180 135 111 135 269 270 "
    "270 271"
)
_EIGENMIKE_ELEVATIONS = (
    "21 0 -21 0 58 35 0 -35 -58 -35 0 35 69 32 -31 -69 21 0 -21 0 58 35 0 -35 -58 -35 0 35 69 32 -32 -69"
)
STARSS = "starss"
"""The array of the published datasets, and of every cache and model in format 1."""
PRESETS = {
    STARSS: ArrayGeometry(
        microphones_m=_on_sphere(0.042, "45 -45 135 -135", "35 -35 -35 35"), baffle="rigid"
    ),
    "a-format": ArrayGeometry(
        microphones_m=_on_sphere(0.0147, "45 -45 135 -135", "35.264 -35.264 -35.264 35.264"),
        directivity="cardioid",
    ),
    "eigenmike-32": ArrayGeometry(
        microphones_m=_on_sphere(0.042, _EIGENMIKE_AZIMUTHS, _EIGENMIKE_ELEVATIONS), baffle="rigid"
    ),
    "respeaker-4": ArrayGeometry(
        microphones_m=tuple(
            (x * _RESPEAKER_M, y * _RESPEAKER_M, 0) for x, y in ((1, 1), (-1, 1), (-1, -1), (1, -1))
        )
    ),
    "stereo": ArrayGeometry(
        microphones_m=((0, 0, 0), (0, 0, 0)), directivity="cardioid", facing=((0, 1, 0), (0, -1, 0))
    ),
}
UNKNOWN = "unknown"
ARRAY_FILE = "array.yaml"
"""At the root of a dataset that says its own array, under the key `array`."""
CHOICES = f"{', '.join(PRESETS)}, {UNKNOWN}, or a geometry as {{microphones_m: [[x, y, z], ...]}}"


def _checked(value: Any) -> Any:
    """Decides between a name and a geometry first, so that a fault is reported for one of them only."""
    if not isinstance(value, str):
        return canonical(ArrayGeometry.model_validate(value))
    if value not in (*PRESETS, UNKNOWN):
        raise ValueError(f"{value!r} is none of {CHOICES}")
    return value


ArrayChoice = Annotated[str | ArrayGeometry, BeforeValidator(_checked)]
"""What a dataset's `array` and `--array` take: a preset's name, `unknown`, or a geometry."""


def geometry_of(choice: ArrayChoice | None) -> ArrayGeometry | None:
    """None for an array that is unknown, or not declared."""
    return PRESETS.get(choice) if isinstance(choice, str) else choice


def canonical(choice: ArrayChoice) -> ArrayChoice:
    """A preset's name in place of its geometry, so that equal arrays compare equal."""
    if isinstance(choice, str):
        return choice
    return next((name for name, geometry in PRESETS.items() if geometry == choice), choice)


def title_of(choice: ArrayChoice) -> str:
    """For messages."""
    if isinstance(choice, str):
        return choice
    return f"{len(choice.microphones_m)} microphones starting at {list(choice.microphones_m[0])}"


def check_microphones(path: Path, channels: int, choice: ArrayChoice) -> None:
    geometry = geometry_of(choice)
    if geometry and channels != len(geometry.microphones_m):
        firmware = " A ReSpeaker's are the middle four of its six: `sox in.wav out.wav remix 2 3 4 5`."
        raise SeldflowError(
            f"{path}: has {channels} channel(s), and its array ({title_of(choice)}) has "
            f"{len(geometry.microphones_m)}. Name the array that recorded it, with the dataset's `array` or "
            "with --array, or keep only the microphones' channels."
            + (firmware if (channels, len(geometry.microphones_m)) == (6, 4) else "")
        )


def array_from(data: Any, origin: object) -> ArrayChoice:
    """From plain data: a name, a geometry, or either under the key `array`. Errors name the `origin`."""
    if isinstance(data, dict) and set(data) == {"array"}:
        data = data["array"]
    try:
        return _checked(data)
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(f"{part}: " for part in fault["loc"][:1])
        raise SeldflowError(f"{origin}: {place}{fault['msg'].removeprefix('Value error, ')}.") from error
    except ValueError as error:
        raise SeldflowError(f"{origin}: {error}.") from error


def array_as_data(choice: ArrayChoice) -> str | dict[str, Any]:
    """What `array_from` reads back, as JSON data."""
    return choice if isinstance(choice, str) else choice.model_dump(mode="json", exclude_defaults=True)


def parse_array(text: str) -> ArrayChoice:
    """What follows `--array`: a name, a YAML or JSON file, or the geometry itself."""
    if "microphones_m" in text:
        return array_from(parse_yaml(text, "--array"), "--array")
    if text not in (*PRESETS, UNKNOWN) and Path(text).suffix:
        return array_from(read_yaml(Path(text)), text)
    return array_from(text, "--array")
