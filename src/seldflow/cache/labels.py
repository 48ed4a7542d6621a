"""Labels in the cache: one dataset per column, sorted by frame and otherwise in the file's order."""

from pathlib import Path

import numpy as np

from seldflow.cache import store
from seldflow.recordings.labels import Labels
from seldflow.spatial.timing import LABEL_RATE


def save_labels(path: Path, labels: Labels, **attributes: object) -> None:
    labels = labels[np.argsort(labels.frame, kind="stable")]
    with store.create(path, "labels", frame_rate_hz=LABEL_RATE, precision="float64", **attributes) as file:
        for name, column in labels.columns().items():
            store.add(file, name, column, "row")
        first_row = np.searchsorted(labels.frame, np.arange(labels.frame.max(initial=-1) + 2))
        store.add(file, "first_row", first_row, "frame")


def load_labels(path: Path) -> Labels:
    return Labels(**{name: column for name, column in store.read(path).items() if name != "first_row"})
