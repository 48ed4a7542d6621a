"""TAU-SRIR DB: one MATLAB 7.3 file of responses per room, and two older-format tables for all rooms."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path

import h5py
import numpy as np

from seldflow.errors import SeldflowError
from seldflow.recordings.audio_files import as_float, open_audio, stream_spatial
from seldflow.spatial.channels import N_CHANNELS
from seldflow.spatial.directions import normalize
from seldflow.spatial.timing import SAMPLE_RATE
from seldflow.synthesis.measured import simulated_ambience
from seldflow.synthesis.naming import FORMATS
from seldflow.synthesis.rooms import Room

_FILE_NUMBERS = (1, 2, 3, 4, 5, 6, 8, 9, 10)
"""In the order of the tables' rows. There is no room 7."""
_AMBIENCE_S = 300
# The public readers take these fields by position, and their names are not documented.
_DIRECTIONS = 2
_HEIGHTS, _DISTANCES, _TRACK_KIND = 5, 6, 9

_Tracks = dict[tuple[int, int], np.ndarray]


def read_tau_room(
    number: int, responses: Path, rirdata: Path, measinfo: Path, ambience: Mapping[str, Path]
) -> Room:
    if number not in _FILE_NUMBERS:
        raise SeldflowError(f"{responses}: TAU-SRIR has no room {number:02d}. Keep the published file names.")
    tracks = _read_positions(_FILE_NUMBERS.index(number), rirdata, measinfo)
    starts = np.cumsum([0, *map(len, tracks.values())])
    try:
        with h5py.File(responses, "r", locking=False) as file:
            arrays = {name: _read_responses(file, name, tracks, starts) for name in FORMATS}
    except (OSError, KeyError, IndexError, ValueError) as error:
        raise SeldflowError(
            f"{responses}: does not fit {rirdata.name} ({error}). Unpack both again."
        ) from error
    positions_m = np.concatenate(list(tracks.values()))
    noise = {name: _read_ambience(path, name) for name, path in ambience.items()} or simulated_ambience(
        arrays
    )
    distances_m = np.linalg.norm(positions_m, axis=1)
    return Room(normalize(positions_m), distances_m, arrays, ambience=noise, breaks=starts[:-1].tolist())


def _read_positions(row: int, rirdata: Path, measinfo: Path) -> _Tracks:
    """Metres (positions, 3) from the microphone, for each (group, height)."""
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    tracks = {}
    try:
        cells = loadmat(rirdata)["rirdata"]["room"][0, 0].flat[row][_DIRECTIONS]
        info = loadmat(measinfo)["measinfo"].flat[row]
        heights_m, offsets_m = info[_HEIGHTS][0], info[_DISTANCES][0]
        for (group, height), cell in np.ndenumerate(cells):
            if not cell[0].size:
                continue
            directions = normalize(cell[0].astype(float))
            # A circle lies on a cylinder about the z axis; a line, on one about the y axis.
            if info[_TRACK_KIND][0] == "circular":
                radius_m, across = offsets_m[group], directions[:, [0, 1]]
            else:
                radius_m = np.hypot(offsets_m[0, group], offsets_m[2, group] + heights_m[height])
                across = directions[:, [0, 2]]
            tracks[group, height] = directions * radius_m / np.linalg.norm(across, axis=1, keepdims=True)
    except (MatReadError, KeyError, IndexError, ValueError, NotImplementedError) as error:
        raise SeldflowError(
            f"{rirdata} or {measinfo.name}: not as TAU-SRIR publishes it ({error})."
        ) from error
    return tracks


def _read_responses(file: h5py.File, audio_format: str, tracks: _Tracks, starts: np.ndarray) -> np.ndarray:
    # HDF5 shows MATLAB's axes in reverse: references (height, group) to arrays (position, channel, tap).
    references = file["rirs"][audio_format][()]
    cells = [file[references[height, group]] for group, height in tracks]
    responses = np.zeros((starts[-1], N_CHANNELS, max(cell.shape[-1] for cell in cells)), np.float32)
    for cell, start, end in zip(cells, starts, starts[1:], strict=False):
        if cell.shape[:-1] != (end - start, N_CHANNELS):
            raise ValueError(f"responses of the shape {cell.shape} for {end - start} directions")
        responses[start:end, :, : cell.shape[-1]] = cell[()]
    return responses


def _read_ambience(path: Path, audio_format: str) -> np.ndarray:
    with open_audio(path) as file:
        seconds = islice(stream_spatial(file, audio_format, block=file.samplerate), _AMBIENCE_S)
        noise = np.concatenate([np.empty((0, N_CHANNELS), np.float32), *map(as_float, seconds)])
    if len(noise) < SAMPLE_RATE:
        raise SeldflowError(f"{path}: holds less than a second of noise. Unpack it again.")
    return np.ascontiguousarray(noise.T)
