"""Raw network outputs: one file per model and split, one dataset per recording."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from seldflow.cache import store
from seldflow.spatial.output_parts import VALUES
from seldflow.spatial.timing import LABEL_RATE


def save_outputs(path: Path, outputs: Iterable[tuple[str, np.ndarray]], **attributes: object) -> None:
    with store.create(path, "outputs", frame_rate_hz=LABEL_RATE, values=list(VALUES), **attributes) as file:
        for name, array in outputs:
            store.add(file, name, array, "frame,track,class,value")
