"""Which microphone array made a dataset's MIC recordings."""

import re
from pathlib import Path
from typing import Any

import yaml

from seldflow.config.arrays import (
    ARRAY_FILE,
    CHOICES,
    STARSS,
    ArrayChoice,
    array_as_data,
    array_from,
    title_of,
)
from seldflow.config.yaml_files import read_yaml
from seldflow.errors import SeldflowError

_DEVELOPMENT_STEM = re.compile(r"fold\d+_room\d+_mix\d+|split\d_ir\d_ov\d_\d+")
_EVALUATION_STEM = re.compile(r"mix\d+|split0_\d+")
IMPLIED: dict[str, Any] = {"array": STARSS, "array_implied": True}
"""The fields of a Recording that is laid out as the published datasets are."""


def has_published_name(stem: str, *, is_eval: bool) -> bool:
    """STARSS, the TAU datasets and the generators that imitate them all use one tetrahedron."""
    return bool(_DEVELOPMENT_STEM.match(stem) or (is_eval and _EVALUATION_STEM.match(stem)))


def declared_fields(dataset: Path, stated: ArrayChoice | None) -> dict[str, Any]:
    """The fields of its Recordings, if the user or the dataset itself names the array."""
    own = array_from(read_yaml(path), path) if (path := dataset / ARRAY_FILE).is_file() else None
    if own and stated and own != stated:
        raise SeldflowError(
            f"{path}: says that the array is {title_of(own)}, but it is given as {title_of(stated)}. Leave "
            "out the one that is wrong."
        )
    return {"array": stated or own, "array_implied": False} if stated or own else {}


def array_file_text(array: ArrayChoice) -> str:
    return yaml.safe_dump({"array": array_as_data(array)}, default_flow_style=None)


def ask_for_array(
    subject: object, how: str = "Add a line such as `array: respeaker-4` to its dataset"
) -> str:
    return f"{subject}: nothing says which microphone array made this MIC audio. {how}: one of {CHOICES}."
