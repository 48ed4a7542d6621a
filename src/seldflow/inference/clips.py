"""Network inputs and labels for any stretch of a recording, in any of its variants."""

from typing import TypeAlias

import h5py
import numpy as np

from seldflow.audio.kinds.base import FeatureKind
from seldflow.audio.kinds.choice import kind_of, stored_kind
from seldflow.cache import store
from seldflow.cache.index import CachedRecording
from seldflow.cache.slices import Stored
from seldflow.recordings.labels import Labels
from seldflow.spatial.swaps import Swap
from seldflow.spatial.timing import FEATURES_PER_LABEL
from seldflow.video.gaussians import fuse_into

Rows: TypeAlias = Stored | np.ndarray | h5py.Dataset


def _read(rows: Rows, start: int, stop: int) -> np.ndarray:
    return rows.read(start, stop) if isinstance(rows, Stored) else rows[start:stop]


class ClipSource:
    """One recording, in a file or in memory. Positions and lengths are in label frames."""

    def __init__(
        self,
        kind: str | FeatureKind,
        features: Rows,
        last_lag: Rows | None = None,
        gaussians: Rows | None = None,
        labels: dict[str, Stored] | None = None,
    ) -> None:
        self.kind, self.features, self.last_lag = kind_of(kind), features, last_lag
        self.gaussians, self.labels = gaussians, labels or {}

    @classmethod
    def from_cache(cls, recording: CachedRecording) -> "ClipSource":
        found: dict[str, dict[str, Stored]] = {}
        with store.open_file(recording["features"]) as file:
            kind, audio = (
                stored_kind(file.attrs),
                {name: Stored.of(dataset) for name, dataset in file.items()},
            )
        for part, path in (("video", recording["video"]), ("labels", recording["labels"])):
            found[part] = {}
            if path:
                with store.open_file(path) as file:
                    found[part] = {name: Stored.of(dataset) for name, dataset in file.items()}
        return cls(
            kind, audio["features"], audio.get("last_lag"), found["video"].get("gaussians"), found["labels"]
        )

    @property
    def n_frames(self) -> int:
        return self.features.shape[0] // FEATURES_PER_LABEL

    def read_features(self, out: np.ndarray, start: int, swap: Swap) -> None:
        """Fill `out` (time, channel, bin). Channels beyond the audio's get the video, or zeros without it."""
        span = start * FEATURES_PER_LABEL, start * FEATURES_PER_LABEL + len(out)
        n_audio = self.features.shape[1]
        last_lag = None if self.last_lag is None else _read(self.last_lag, *span)
        self.kind.swap_into(out[:, :n_audio], _read(self.features, *span), swap, last_lag)
        if out.shape[1] > n_audio:
            seen = 0
            if self.gaussians is not None:
                gaussians = _read(self.gaussians, start, start + len(out) // FEATURES_PER_LABEL)
                if seen := len(gaussians) * FEATURES_PER_LABEL:
                    fuse_into(out[:seen, n_audio:], gaussians, swap)
            out[seen:, n_audio:] = 0

    def read_labels(self, start: int, stop: int) -> Labels:
        """The rows of those frames, with frames counted from `start`."""
        bounds = self.labels["first_row"].read(start, stop + 1)
        first, last = (int(bounds[0]), int(bounds[-1])) if len(bounds) else (0, 0)
        columns = {name: rows.read(first, last) for name, rows in self.labels.items() if name != "first_row"}
        columns["frame"] -= start
        return Labels(**columns)
