"""Rooms in SOFA files. These are HDF5, and are read as such: many fail a strict check of the standard."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import soxr

from seldflow.errors import SeldflowError
from seldflow.recordings.audio_files import check_channels
from seldflow.recordings.containers.conventions import settle_convention
from seldflow.spatial.channels import to_acn_sn3d
from seldflow.spatial.directions import angle_between_deg, normalize
from seldflow.spatial.timing import SAMPLE_RATE
from seldflow.synthesis.measured import (
    SUSPECT_DEG,
    direct_directions,
    direction_error_deg,
    from_direct_sound,
    simulated_ambience,
    stack_responses,
    warn_of_wrong_axes,
)
from seldflow.synthesis.rooms import Room
from seldflow.synthesis.sofa_channels import declared_in_sofa, lists_microphones, stored_responses
from seldflow.synthesis.sofa_geometry import source_positions

_CLEARLY_BETTER_DEG = 5


@contextmanager
def open_sofa(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except (OSError, KeyError, ValueError) as error:
        raise SeldflowError(f"{path}: is not a SOFA file of impulse responses ({error}).") from error


def read_sofa_room(paths: Mapping[str, Path], ambisonics: str, origin: str) -> Room:
    """One file per format, with the same positions."""
    responses, readings, may_be_microphones = {}, [], False
    for audio_format, path in paths.items():
        with open_sofa(path) as file:
            responses[audio_format] = _responses(path, file, audio_format, ambisonics)
            readings.append(source_positions(file))
            may_be_microphones |= audio_format == "foa" and lists_microphones(file)
    first, last = readings[0]["room"], readings[-1]["room"]
    if first.shape != last.shape or not np.allclose(first, last, atol=0.01):
        raise SeldflowError(f"{path}: has other positions than the FOA file. List the two as separate rooms.")
    positions_m = readings[0][_find_origin(path, readings[0], responses) if origin == "auto" else origin]
    distances_m = np.linalg.norm(positions_m, axis=1)
    if not (distances_m > 0).all():
        raise SeldflowError(
            f"{path}: a source lies at the listener, and so has no direction. Check `origin`."
        )
    room = Room(normalize(positions_m), distances_m, responses, ambience=simulated_ambience(responses))
    if may_be_microphones and direction_error_deg(room) > SUSPECT_DEG:
        raise SeldflowError(
            f"{paths['foa']}: declares microphones in ReceiverPosition, and as FOA its direct sound misses "
            "its sources. Give it as `mic`, convert it to ambisonics, or correct `ambisonics`."
        )
    warn_of_wrong_axes(room, path)
    return room


def _responses(path: Path, file: h5py.File, audio_format: str, ambisonics: str) -> np.ndarray:
    data, rate = file["Data.IR"], float(np.ravel(file["Data.SamplingRate"])[0])
    if data.ndim not in (3, 4):
        raise SeldflowError(
            f"{path}: Data.IR has the shape {data.shape}, not (measurements, channels, taps) or "
            "(measurements, channels, emitters, taps)."
        )
    check_channels(path, data.shape[1], audio_format)
    convention = settle_convention(path, declared_in_sofa(file), audio_format, ambisonics)
    delays = np.atleast_2d(file.get("Data.Delay", 0))
    if np.ptp(delays, axis=1).any():
        raise SeldflowError(f"{path}: its channels have unequal Data.Delay. Apply the delays to Data.IR.")
    responses = []
    for number, stored in enumerate(stored_responses(data), 1):
        response = np.ascontiguousarray(stored.T, np.float32)
        response = response if rate == SAMPLE_RATE else soxr.resample(response, rate, SAMPLE_RATE)
        responses.append(
            from_direct_sound(to_acn_sn3d(response, convention), f"{path}, measurement {number}")
        )
    return stack_responses(responses)


def _find_origin(path: Path, readings: Mapping[str, np.ndarray], responses: Mapping[str, np.ndarray]) -> str:
    """The standard measures from the room's origin; SpatialScaper's files measure from the listener."""
    if np.allclose(readings["room"], readings["listener"]):
        return "room"
    if "foa" in responses:
        heard = direct_directions(responses["foa"])
        errors = {name: float(np.median(angle_between_deg(heard, read))) for name, read in readings.items()}
        if abs(errors["room"] - errors["listener"]) > _CLEARLY_BETTER_DEG:
            return min(errors, key=errors.__getitem__)
    raise SeldflowError(
        f"{path}: cannot tell what SourcePosition is measured from. Set `origin` to `room` (the standard) "
        "or `listener` (SpatialScaper's files)."
    )
