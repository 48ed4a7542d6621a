"""Rule `rooms`: simulate or read one room."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from seldflow.config.arrays import ArrayGeometry
from seldflow.config.synthesis import Shoebox
from seldflow.files.hashing import Source
from seldflow.spatial.arrays import array_of
from seldflow.synthesis.measured import read_folder_room
from seldflow.synthesis.naming import SPLITS
from seldflow.synthesis.rooms import Room, write_room
from seldflow.synthesis.simulation import draw_room
from seldflow.synthesis.sofa import read_sofa_room
from seldflow.synthesis.tau_srir import read_tau_room


def run(output: Path, *, kind: str, reading: str = "", **arguments: Any) -> None:
    """`reading` serves the key alone: see `planning.inputs.readings`."""
    readers: dict[str, Callable[..., Room]] = {
        "simulated": _simulated,
        "tau-srir": _tau,
        "sofa": _sofa,
        "folder": _folder,
    }
    write_room(output, readers[kind](**arguments))


def _simulated(
    *, ranges: Shoebox, seed: int, split: str, number: int, array: ArrayGeometry | None = None
) -> Room:
    # The last number keeps this stream apart from that of the scene with the same index.
    return draw_room(ranges, np.random.default_rng([seed, SPLITS.index(split), number, 1]), array_of(array))


def _paths(files: dict[str, Source]) -> dict[str, Path]:
    return {name: source.file for name, source in files.items()}


def _tau(
    *, number: int, responses: Source, rirdata: Source, measinfo: Source, ambience: dict[str, Source]
) -> Room:
    return read_tau_room(number, responses.file, rirdata.file, measinfo.file, _paths(ambience))


def _sofa(*, responses: dict[str, Source], ambisonics: str, origin: str) -> Room:
    return read_sofa_room(_paths(responses), ambisonics, origin)


def _folder(*, responses: dict[str, dict[str, Source]], table: Source, ambisonics: str) -> Room:
    return read_folder_room(
        table.file, {name: _paths(files) for name, files in responses.items()}, ambisonics
    )
