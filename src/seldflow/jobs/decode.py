"""Rule `decode`: raw outputs to a folder of DCASE CSVs, with tuned thresholds and video fusion if asked."""

import sys
from pathlib import Path

import numpy as np

from seldflow.cache import store
from seldflow.cache.labels import load_labels
from seldflow.config.inference import DecodingSettings
from seldflow.files.atomic import atomic, write_json
from seldflow.inference.decoding import decode
from seldflow.inference.fusion import fuse
from seldflow.inference.thresholds import tune_thresholds
from seldflow.recordings.label_files import write_labels


def run(
    output: Path,
    *,
    outputs: Path,
    decoding: DecodingSettings,
    classes: list[str],
    videos: dict[str, Path],
    validation_outputs: Path | None,
    validation_labels: dict[str, Path],
    edition: str = "2023",
) -> None:
    default = decoding.untuned_threshold
    thresholds = np.full(len(classes), default)
    if validation_outputs:
        pairs = [
            (raw, load_labels(validation_labels[name]))
            for name, raw in store.read(validation_outputs).items()
        ]
        if pairs:
            thresholds = tune_thresholds(pairs, default, decoding.unify_deg, edition)
        else:
            print(f"No room could be held out to tune thresholds on: all stay at {default}.", file=sys.stderr)
    with atomic(output) as folder, store.open_file(outputs) as file:
        write_json(folder / "thresholds.json", dict(zip(classes, thresholds.tolist(), strict=True)))
        for name, dataset in file.items():
            raw = dataset[()]
            events = decode(raw, thresholds, decoding.unify_deg)
            if name in videos:
                with store.open_file(videos[name]) as video:
                    events = fuse(events, video["directions"][()], classes, decoding)
            write_labels(
                folder / f"{name}.csv",
                events,
                "baseline2023" if np.isnan(raw[0, 0, 0, 4]) else "baseline2024",
            )
