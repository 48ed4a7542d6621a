"""The parts of a network's output and of its targets, and how they lie along the last axis when stored."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

VALUES = ("activity", "x", "y", "z", "distance_m")
N_VALUES = len(VALUES)


class Parts(NamedTuple):
    """NumPy arrays or tensors. Each is (...), but `direction` is (..., 3).

    What is unknown is NaN in outputs, and zero in targets.
    """

    activity: Any
    direction: Any
    distance_m: Any


def unpack(values: Any) -> Parts:
    """Views of `values` (..., value), which can be written through."""
    return Parts(activity=values[..., 0], direction=values[..., 1:4], distance_m=values[..., 4])


def pack(parts: Parts, concatenate: Callable[..., Any] = np.concatenate) -> Any:
    """The inverse of `unpack`. For tensors, give `torch.cat`."""
    return concatenate([parts.activity[..., None], parts.direction, parts.distance_m[..., None]], -1)
