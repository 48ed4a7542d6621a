"""Channel order: FOA is W, Y, Z, X (ACN/SN3D); MIC is a tetrahedron on a rigid sphere."""

from typing import TYPE_CHECKING, TypeVar

import numpy as np

from seldflow.spatial.directions import to_vectors

if TYPE_CHECKING:
    from torch import Tensor

_Array = TypeVar("_Array", np.ndarray, "Tensor")

N_CHANNELS = 4
FOA_AXES = (1, 2, 0)
"""The axis (x = 0, y = 1, z = 2) that each FOA channel after W follows."""

CAPSULES = to_vectors([45, -45, 135, -135], [35, -35, -35, 35])
ARRAY_RADIUS_M = 0.042
SPEED_OF_SOUND_M_S = 343.0

CONVENTIONS = {
    "acn-sn3d": ([0, 1, 2, 3], [1, 1, 1, 1]),
    "acn-n3d": ([0, 1, 2, 3], [1, 3**-0.5, 3**-0.5, 3**-0.5]),
    "fuma": ([0, 2, 3, 1], [2**0.5, 1, 1, 1]),
    # Only files declare these.
    "acn-fuma": ([0, 1, 2, 3], [2**0.5, 1, 1, 1]),
    "wxyz-sn3d": ([0, 2, 3, 1], [1, 1, 1, 1]),
    "wxyz-n3d": ([0, 2, 3, 1], [1, 3**-0.5, 3**-0.5, 3**-0.5]),
}
"""For each, the channels that hold W, Y, Z and X, and the gains that make them SN3D."""


def foa_gains(vectors: np.ndarray) -> np.ndarray:
    """The FOA response (..., 4) to plane waves from unit vectors (..., 3)."""
    return np.concatenate([np.ones_like(vectors[..., :1]), vectors[..., list(FOA_AXES)]], axis=-1)


def foa_to_xyz(values: _Array) -> _Array:
    """Reorder (..., 3) from the channel order Y, Z, X to the axis order x, y, z."""
    return values[..., np.argsort(FOA_AXES)]


def to_acn_sn3d(audio: np.ndarray, ambisonics: str) -> np.ndarray:
    """First-order audio (samples, 4) in the named convention, as W, Y, Z, X with SN3D gains."""
    if ambisonics == "acn-sn3d":
        return audio
    order, gains = CONVENTIONS[ambisonics]
    return audio[:, order] * np.array(gains, dtype=audio.dtype)
