"""Combining raw outputs (frame, track, class, value)."""

from collections.abc import Sequence

import numpy as np

from seldflow.spatial.directions import normalize
from seldflow.spatial.output_parts import Parts, pack, unpack


def average(members: Sequence[np.ndarray]) -> np.ndarray:
    """Wang et al.'s rule: the mean ACCDOA vector of each member's most active track.

    A member that gives no direction agrees with whatever the others say.
    """
    length = min(map(len, members))
    tracks = unpack(np.stack([_most_active(member[:length]) for member in members]))
    undirected = np.isnan(tracks.direction).any(axis=-1)
    vectors = (tracks.activity[..., None] * normalize(np.nan_to_num(tracks.direction))).mean(axis=0)
    activity = np.linalg.norm(vectors, axis=-1) + (tracks.activity * undirected).mean(axis=0)
    vectors[undirected.all(axis=0)] = np.nan
    # A member that hears nothing has no say in how far away it is.
    distance = (tracks.activity * tracks.distance_m).sum(axis=0) / np.maximum(
        tracks.activity.sum(axis=0), 1e-12
    )
    return pack(Parts(activity, vectors, distance))


def _most_active(outputs: np.ndarray) -> np.ndarray:
    track = unpack(outputs).activity.argmax(axis=1, keepdims=True)
    return np.take_along_axis(outputs, track[..., None], 1)


def join_classes(members: Sequence[np.ndarray]) -> np.ndarray:
    """The outputs of single-class models, in class order, as those of one model."""
    return np.concatenate(members, axis=2)
