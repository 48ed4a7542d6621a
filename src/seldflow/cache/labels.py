"""Labels in the cache: one dataset per column."""

from pathlib import Path

from seldflow.cache import store
from seldflow.recordings.labels import Labels
from seldflow.spatial.timing import LABEL_RATE


def save_labels(path: Path, labels: Labels, **attributes: object) -> None:
    with store.create(path, "labels", frame_rate_hz=LABEL_RATE, precision="float64", **attributes) as file:
        for name, column in labels.columns().items():
            store.add(file, name, column, "row")


def load_labels(path: Path) -> Labels:
    return Labels(**store.read(path))
