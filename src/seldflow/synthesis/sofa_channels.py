"""The channels of a SOFA file: their responses, and what the file says that they are."""

from collections.abc import Iterator
from itertools import islice

import h5py
import numpy as np

from seldflow.recordings.containers.conventions import MICROPHONES, Declaration
from seldflow.spatial.channels import CAPSULES, CONVENTIONS, N_CHANNELS
from seldflow.spatial.directions import angle_between_deg
from seldflow.synthesis.sofa_geometry import attribute, emitter_axis, receiver_positions

_RESPONSES_HEARD = 32
_SAME_CAPSULE_DEG = 15
_ORDERINGS = {"acn": "acn", "fuma": "wxyz", "sid": "wxyz"}
_CONVENTIONS = {
    ("acn", "sn3d"): ("acn-sn3d", MICROPHONES),  # SpatialScaper marks its MIC files so too
    ("acn", "maxn"): ("acn-sn3d",),  # the same at first order
    ("acn", "n3d"): ("acn-n3d",),
    ("acn", "fuma"): ("acn-fuma",),
    ("acn", ""): ("acn-sn3d", "acn-n3d"),
    ("wxyz", "sn3d"): ("wxyz-sn3d",),
    ("wxyz", "maxn"): ("wxyz-sn3d", "fuma"),  # some call FuMa's gains so
    ("wxyz", "n3d"): ("wxyz-n3d",),
    ("wxyz", "fuma"): ("fuma",),
    ("wxyz", ""): ("fuma",),
    ("", "sn3d"): ("acn-sn3d",),
    ("", "n3d"): ("acn-n3d",),
    ("", "fuma"): ("fuma",),
}


def stored_responses(data: h5py.Dataset) -> Iterator[np.ndarray]:
    """(4, taps) for each emitter of each measurement."""
    axis = emitter_axis(data)
    # Whole chunks at a time: a compressed one would be unpacked again for each of its rows.
    step = data.chunks[0] if data.chunks else 64 if axis is None else 1
    for first in range(0, len(data), step):
        for measurement in data[first : first + step, :N_CHANNELS]:
            yield from [measurement] if axis is None else np.moveaxis(measurement, axis - 1, 0)


def declared_in_sofa(file: h5py.File) -> list[Declaration]:
    declared = []
    ordering, gains = (
        attribute(file["Data.IR"], name) or attribute(file, f"Ambisonics{name}")
        for name in ("ChannelOrdering", "Normalization")
    )
    if ordering or gains:
        what = f"the channel ordering {ordering or 'unset'} with the normalisation {gains or 'unset'}"
        declared.append(Declaration(what, _CONVENTIONS.get((_ORDERINGS.get(ordering, ordering), gains), ())))
    elif _lists_harmonics(file):
        conventions = (
            ["acn-n3d", "acn-sn3d"] if _sounds_like_n3d(file["Data.IR"]) else ["acn-sn3d", "acn-n3d"]
        )
        declared.append(Declaration("spherical harmonics as its receivers", conventions))
    if lists_microphones(file):
        # Ambisonics stays possible: such a file may list the capsules that it was recorded with.
        places = receiver_positions(file)
        if len(places) == N_CHANNELS and (angle_between_deg(places, CAPSULES) < _SAME_CAPSULE_DEG).all():
            declared.append(Declaration("the MIC format's capsules", [*CONVENTIONS, MICROPHONES]))
        else:
            declared.append(
                Declaration("other capsules, or another order (ReceiverPosition)", [*CONVENTIONS])
            )
    return declared


def lists_microphones(file: h5py.File) -> bool:
    """Whether ReceiverPosition holds distinct places, and not a placeholder."""
    return not _lists_harmonics(file) and len(np.unique(receiver_positions(file), axis=0)) >= N_CHANNELS


def _lists_harmonics(file: h5py.File) -> bool:
    return "ReceiverPosition" in file and "harmonic" in attribute(file["ReceiverPosition"], "Type")


def _sounds_like_n3d(data: h5py.Dataset) -> bool:
    """Harmonics come with either gains. The first order has W's energy in SN3D, and thrice that in N3D."""
    responses = islice(stored_responses(data), _RESPONSES_HEARD)
    energies = sum(np.square(response, dtype=float).sum(axis=1) for response in responses)
    omni, *first_order = np.ravel(energies)
    return sum(first_order) > 3**0.5 * omni
