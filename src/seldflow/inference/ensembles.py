"""Combining raw outputs (frame, track, class, 5)."""

from collections.abc import Sequence

import numpy as np

from seldflow.spatial.directions import normalize


def average(members: Sequence[np.ndarray]) -> np.ndarray:
    """Wang et al.'s rule: the mean ACCDOA vector of each member's most active track."""
    length = min(map(len, members))
    tracks = np.stack(
        [
            np.take_along_axis(m[:length], m[:length, ..., :1].argmax(axis=1, keepdims=True), 1)
            for m in members
        ]
    )
    activity = tracks[..., :1]
    vectors = (activity * normalize(tracks[..., 1:4])).mean(axis=0)
    # A member that hears nothing has no say in how far away it is.
    distance = (activity * tracks[..., 4:]).sum(axis=0) / np.maximum(activity.sum(axis=0), 1e-12)
    return np.concatenate([np.linalg.norm(vectors, axis=-1, keepdims=True), vectors, distance], axis=-1)


def join_classes(members: Sequence[np.ndarray]) -> np.ndarray:
    """The outputs of single-class models, in class order, as those of one model."""
    return np.concatenate(members, axis=2)
