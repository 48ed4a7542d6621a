"""Measured responses: making them ready for use, and reading a folder of them with a table of directions."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from seldflow.errors import SeldflowError
from seldflow.files.tables import Record, read_records
from seldflow.recordings.audio_files import read_spatial
from seldflow.spatial.channels import N_CHANNELS, foa_to_xyz
from seldflow.spatial.directions import angle_between_deg, normalize, to_vectors
from seldflow.spatial.timing import SAMPLE_RATE
from seldflow.synthesis.arrays import ambient_noise
from seldflow.synthesis.rooms import Room

_LEAD = 24
_DIRECT_TAPS = _LEAD + 48
_LONGEST_TAPS = 3 * SAMPLE_RATE
_COLUMNS = {
    "file": "filename file_name path response rir",
    "azimuth": "azimuth_deg azimuth_degrees azi az",
    "elevation": "elevation_deg elevation_degrees ele el",
    "distance_m": "distance dist",
    **{axis: f"{axis}_m" for axis in "xyz"},
}
_ALIASES = {spelling: name for name, spellings in _COLUMNS.items() for spelling in spellings.split()}
_FARTHEST_M = 50
SUSPECT_DEG = 25


def from_direct_sound(response: np.ndarray, name: str) -> np.ndarray:
    """A response (taps, 4), from 1 ms before its direct sound until 60 dB of its energy have gone."""
    power = np.square(response, dtype=float).sum(axis=1)
    if not np.isfinite(power).all() or not power.any():
        raise SeldflowError(f"{name}: the response is silent or not finite. Leave it out.")
    onset = int((power >= 0.01 * power.max()).argmax())
    end = int(np.searchsorted(power.cumsum(), (1 - 1e-6) * power.sum())) + 1
    return np.pad(response[:end], ((_LEAD, 0), (0, 0)))[onset : onset + _LONGEST_TAPS].astype(np.float32)


def stack_responses(responses: Sequence[np.ndarray]) -> np.ndarray:
    """(positions, 4, taps) from responses (taps, 4) of unequal length."""
    stacked = np.zeros((len(responses), N_CHANNELS, max(map(len, responses))), np.float32)
    for row, response in zip(stacked, responses, strict=True):
        row[:, : len(response)] = response.T
    return stacked


def direct_directions(foa: np.ndarray) -> np.ndarray:
    """Unit vectors (positions, 3) from the intensity in the first 2 ms of stacked FOA responses."""
    direct = foa[..., :_DIRECT_TAPS]
    return normalize(foa_to_xyz((direct[:, :1] * direct[:, 1:]).sum(axis=-1)))


def simulated_ambience(responses: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    noise = ambient_noise(np.random.default_rng(0))
    return {audio_format: noise[audio_format] for audio_format in responses}


def read_directions(table: Path) -> tuple[list[Record], np.ndarray, np.ndarray]:
    """The rows, their unit vectors (rows, 3), and their distances (rows,), NaN where none is given."""
    records = read_records(table, ["file"], _ALIASES)
    if not records:
        raise SeldflowError(f"{table}: lists no responses.")
    directions, distances_m = zip(*map(_place, records), strict=True)
    return records, np.array(directions), np.array(distances_m)


def _place(record: Record) -> tuple[np.ndarray, float]:
    if record["azimuth"] or record["elevation"]:
        azimuth_deg, elevation_deg = (
            record.row.number(record[name].removesuffix("\N{DEGREE SIGN}"), name)
            for name in ("azimuth", "elevation")
        )
        if abs(azimuth_deg) > 360 or abs(elevation_deg) > 90:
            raise record.row.error(
                "the azimuth must lie within 360 degrees of 0, and the elevation within 90."
            )
        vector = to_vectors(azimuth_deg, elevation_deg)
        distance_m = (
            record.number("distance_cm") / 100
            if record["distance_cm"]
            else record.number("distance_m", np.nan)
        )
    elif record["x"]:
        vector = np.array([record.number(axis) for axis in "xyz"])
        distance_m = float(np.linalg.norm(vector))
    else:
        raise record.row.error(
            "has no direction. Give azimuth and elevation in degrees, or x, y and z in metres."
        )
    if distance_m <= 0 or distance_m > _FARTHEST_M:
        raise record.row.error(
            f"the distance {distance_m:g} m is not between 0 and {_FARTHEST_M}. Is it in metres?"
        )
    return normalize(vector), distance_m


def read_folder_room(table: Path, files: Mapping[str, Mapping[str, Path]], ambisonics: str) -> Room:
    """`files` holds, for each format, the audio files by their paths within that format's folder."""
    records, directions, distances_m = read_directions(table)
    responses = {}
    for audio_format, paths in files.items():
        # Tables name files in another letter case, with backslashes, or without the suffix.
        known = {str(PurePosixPath(name).with_suffix("")).casefold(): path for name, path in paths.items()}
        known |= {name.casefold(): path for name, path in paths.items()} | dict(paths)
        read = []
        for record in records:
            name = str(PurePosixPath(record["file"].replace("\\", "/")))
            if not (path := known.get(name) or known.get(name.casefold())):
                raise record.row.error(
                    f"{record['file']!r} is not in the folder of {audio_format.upper()} responses."
                )
            read.append(from_direct_sound(read_spatial(path, audio_format, ambisonics), str(path)))
        responses[audio_format] = stack_responses(read)
    room = Room(directions, distances_m, responses, ambience=simulated_ambience(responses))
    warn_of_wrong_axes(room, table)
    return room


def direction_error_deg(room: Room) -> float:
    """The median angle between the FOA responses' direct sound and the directions given."""
    return float(np.median(angle_between_deg(direct_directions(room.responses["foa"]), room.directions)))


def warn_of_wrong_axes(room: Room, where: Path) -> None:
    """A room with a wrong axis or channel order would teach a model wrong directions."""
    if "foa" in room.responses:
        error_deg = direction_error_deg(room)
        if error_deg > SUSPECT_DEG:
            print(
                f"WARNING: {where}: the direct sound comes from {error_deg:.0f} degrees off the directions "
                "given (median). Check `ambisonics`, and that x is front, y left and z up.",
                file=sys.stderr,
            )
