"""Options that several commands share."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from seldflow.errors import SeldflowError

CONFIG = Path("config.yaml")
ConfigFile = Annotated[
    Path, typer.Option("--config", help="The config. Its paths start from the current folder.")
]
OtherConfig = Annotated[
    Path | None,
    typer.Option(help="The project's config. Default: the config.yaml of the project that you are in."),
]
Ambisonics = Annotated[
    Literal["auto", "acn-sn3d", "acn-n3d", "fuma"] | None,
    typer.Option(help="The convention of FOA files. Default: the project's, else auto."),
]
Array = Annotated[
    str | None,
    typer.Option(
        help="The microphone array: starss, a-format, eigenmike-32, respeaker-4, stereo, unknown, or a "
        "geometry, as a YAML or JSON file or as text."
    ),
]
"""`config.arrays.parse_array` reads it."""
Classes = Annotated[
    str | None,
    typer.Option(
        help="The number of classes, or a config.yaml that names them. Default: the project's, else "
        "STARSS's 13."
    ),
]
TimeOffset = Annotated[
    float | None,
    typer.Option(help="The video's time at the audio's start, in s. Default: the project's, else 0."),
]
Yaw = Annotated[
    float | None,
    typer.Option(
        min=-360,
        max=360,
        help="The microphone azimuth of the picture's centre, in degrees. Default: the project's, else 0.",
    ),
]
Dialect = Annotated[
    str | None,
    typer.Option(
        help="The predictions' columns, where their values cannot tell: challenge, starss22, polar2024, "
        "starss23, spatialscaper, baseline2022, baseline2023 or baseline2024."
    ),
]


def check_finite(**values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not math.isfinite(value):
            raise SeldflowError(f"--{name.replace('_', '-')} is {value}. Give a number.")


def output_paths(inputs: Sequence[Path], folder: Path, suffix: str) -> list[Path]:
    """`folder/<stem><suffix>` for each input. Two inputs may not share one."""
    owners: dict[str, Path] = {}
    for path in inputs:
        if owners.setdefault(path.stem.casefold(), path) != path:
            other = owners[path.stem.casefold()]
            raise SeldflowError(
                f"{other} and {path} would both write {path.stem}{suffix}. Use two --out folders."
            )
    return [folder / f"{path.stem}{suffix}" for path in inputs]
