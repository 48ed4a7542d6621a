"""Labels as the arrays that the losses take."""

import numpy as np

from seldflow.recordings.labels import Labels


def encode_targets(labels: Labels, out: np.ndarray) -> None:
    """Fill `out` (frame, track, class, 5) with activity, x, y, z and distance, which is 0 where unknown.

    As in the baselines, a single track keeps the last of overlapping sources, and three keep the first three.
    """
    out[:] = 0
    n_tracks = out.shape[1]
    labels = labels[::-1] if n_tracks == 1 else labels
    track = labels.rank_in_frame()
    values = np.ones((len(labels), 5), np.float32)
    values[:, 1:4], values[:, 4] = labels.vectors(), np.fmax(labels.distance_m, 0)
    kept = track < n_tracks
    out[labels.frame[kept], track[kept], labels.class_index[kept]] = values[kept]
