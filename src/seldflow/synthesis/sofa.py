"""Rooms in SOFA files. These are HDF5, and are read as such: many fail a strict check of the standard."""

from collections.abc import Mapping
from pathlib import Path

import h5py
import numpy as np
import soxr

from seldflow.errors import SeldflowError
from seldflow.recordings.audio_files import check_channels
from seldflow.spatial.channels import N_CHANNELS, to_acn_sn3d
from seldflow.spatial.directions import angle_between_deg, normalize, to_vectors
from seldflow.spatial.timing import SAMPLE_RATE
from seldflow.synthesis.measured import (
    direct_directions,
    from_direct_sound,
    simulated_ambience,
    stack_responses,
    warn_of_wrong_axes,
)
from seldflow.synthesis.rooms import Room

_CLEARLY_BETTER_DEG = 5


def read_sofa_room(paths: Mapping[str, Path], ambisonics: str, origin: str) -> Room:
    """One file per format, with the same positions."""
    responses, readings = {}, []
    for audio_format, path in paths.items():
        try:
            with h5py.File(path, "r", locking=False) as file:
                responses[audio_format] = _responses(path, file, audio_format, ambisonics)
                readings.append(_positions(file))
        except (OSError, KeyError, ValueError) as error:
            raise SeldflowError(f"{path}: is not a SOFA file of impulse responses ({error}).") from error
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
    warn_of_wrong_axes(room, path)
    return room


def _responses(path: Path, file: h5py.File, audio_format: str, ambisonics: str) -> np.ndarray:
    data, rate = file["Data.IR"], float(np.ravel(file["Data.SamplingRate"])[0])
    if data.ndim != 3:
        raise SeldflowError(
            f"{path}: Data.IR has the shape {data.shape}, not (measurements, channels, taps)."
        )
    check_channels(path, data.shape[1], audio_format)
    if "Data.Delay" in file and np.ptp(file["Data.Delay"], axis=-1).any():
        raise SeldflowError(f"{path}: its channels have unequal Data.Delay. Apply the delays to Data.IR.")
    responses = []
    # Whole chunks at a time: a compressed one would be unpacked again for each of its rows.
    step = data.chunks[0] if data.chunks else 64
    for first in range(0, len(data), step):
        for index, stored in enumerate(data[first : first + step, :N_CHANNELS], first):
            response = np.ascontiguousarray(stored.T, np.float32)
            response = response if rate == SAMPLE_RATE else soxr.resample(response, rate, SAMPLE_RATE)
            response = to_acn_sn3d(response, ambisonics) if audio_format == "foa" else response
            responses.append(from_direct_sound(response, f"{path}, measurement {index + 1}"))
    return stack_responses(responses)


def _cartesian(file: h5py.File, name: str, default: list[float], typed_as: str | None = None) -> np.ndarray:
    if name not in file:
        return np.array([default], float)
    values = np.asarray(file[name], float).reshape(-1, 3)
    if "spherical" in str(file.get(typed_as or name, file[name]).attrs.get("Type", "")).lower():
        return to_vectors(values[:, 0], values[:, 1]) * values[:, 2:]
    return values


def _positions(file: h5py.File) -> dict[str, np.ndarray]:
    """The sources (measurements, 3) on the listener's axes, for each point they may be measured from."""
    sources = np.broadcast_to(_cartesian(file, "SourcePosition", [0, 0, 0]), (len(file["Data.IR"]), 3))
    front = normalize(_cartesian(file, "ListenerView", [1, 0, 0]))
    left = normalize(np.cross(_cartesian(file, "ListenerUp", [0, 0, 1], "ListenerView"), front))
    axes = np.stack(np.broadcast_arrays(front, left, np.cross(front, left)), axis=1)
    offsets = {"listener": sources, "room": sources - _cartesian(file, "ListenerPosition", [0, 0, 0])}
    return {origin: (axes @ offset[..., None])[..., 0] for origin, offset in offsets.items()}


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
