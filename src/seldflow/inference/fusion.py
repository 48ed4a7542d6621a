"""Video-guided decision fusion (Jiang et al., equation 7)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seldflow.config.inference import DecodingSettings
from seldflow.recordings.labels import Labels
from seldflow.spatial.directions import angle_between_deg, to_angles

_POINTS = {"mouth": [0], "hands": [1, 2], "feet": [3, 4]}


def fuse(events: Labels, keypoints: np.ndarray, classes: Sequence[str], settings: DecodingSettings) -> Labels:
    """Move events to the nearest fitting keypoint. `keypoints` is (frame, person, 5, 3), 0 if absent."""
    azimuth, elevation, vectors = events.azimuth_deg.copy(), events.elevation_deg.copy(), events.vectors()
    for part, points in _POINTS.items():
        fitting = [index for index, name in enumerate(classes) if settings.keypoints.get(name) == part]
        rows = np.flatnonzero(np.isin(events.class_index, fitting) & (events.frame < len(keypoints)))
        candidates = keypoints[events.frame[rows]][:, :, points].reshape(
            len(rows), keypoints.shape[1] * len(points), 3
        )
        angles = np.where(candidates.any(axis=-1), angle_between_deg(vectors[rows, None], candidates), np.inf)
        near = angles.min(axis=1) < settings.fusion_deg
        azimuth[rows[near]], elevation[rows[near]] = to_angles(candidates[near, angles[near].argmin(axis=1)])
    return replace(events, azimuth_deg=azimuth, elevation_deg=elevation)
