"""Labels as the arrays that the losses take."""

import numpy as np

from seldflow.recordings.labels import Labels
from seldflow.spatial.output_parts import Parts, pack


def encode_targets(labels: Labels, out: np.ndarray) -> None:
    """Fill `out` (frame, track, class, value). An unknown direction or distance is zero.

    As in the baselines, a single track keeps the last of overlapping sources, and three keep the first three.
    """
    out[:] = 0
    n_tracks = out.shape[1]
    labels = labels[::-1] if n_tracks == 1 else labels
    track = labels.rank_in_frame()
    directions = np.where(labels.has_direction()[:, None], labels.vectors(), 0)
    values = pack(Parts(np.ones(len(labels)), directions, np.fmax(labels.distance_m, 0)))
    kept = track < n_tracks
    out[labels.frame[kept], track[kept], labels.class_index[kept]] = values[kept]
