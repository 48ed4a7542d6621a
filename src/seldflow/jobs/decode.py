"""Rule `decode`: raw outputs to a folder of DCASE CSVs, with tuned thresholds and video fusion if asked."""

import sys
from pathlib import Path

import numpy as np

from seldflow.cache import store
from seldflow.cache.labels import load_labels
from seldflow.config.arrays import ArrayGeometry
from seldflow.config.inference import DecodingSettings
from seldflow.files.atomic import atomic, write_json
from seldflow.inference.decoding import decode
from seldflow.inference.fusion import fuse
from seldflow.inference.thresholds import tune_thresholds
from seldflow.recordings.label_files import write_labels
from seldflow.scoring.ambiguity import spans_of
from seldflow.spatial.folding import fold
from seldflow.spatial.output_parts import unpack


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
    arrays: dict[str, ArrayGeometry] | None = None,
    validation_arrays: dict[str, ArrayGeometry] | None = None,
) -> None:
    """`arrays` and `validation_arrays` have, by recording, the geometry that the model's audio came from.

    Flat arrays and lines are folded. Those that span space change nothing, and may be left out.
    """
    spans, validation_spans = spans_of(arrays), spans_of(validation_arrays)
    default = decoding.untuned_threshold
    thresholds = np.full(len(classes), default)
    if validation_outputs:
        validated = store.read(validation_outputs)
        pairs = [(raw, load_labels(validation_labels[name])) for name, raw in validated.items()]
        if pairs:
            each_span = [validation_spans.get(name) for name in validated]
            thresholds = tune_thresholds(pairs, default, decoding.unify_deg, edition, each_span)
        else:
            print(f"No room could be held out to tune thresholds on: all stay at {default}.", file=sys.stderr)
    with atomic(output) as folder, store.open_file(outputs) as file:
        write_json(folder / "thresholds.json", dict(zip(classes, thresholds.tolist(), strict=True)))
        for name, dataset in file.items():
            raw = dataset[()]
            events = decode(raw, thresholds, decoding.unify_deg, spans.get(name))
            if name in videos:
                with store.open_file(videos[name]) as video:
                    # Someone below a flat array is heard above it.
                    keypoints = fold(video["directions"][()], spans.get(name))
                events = fuse(events, keypoints, classes, decoding)
            write_labels(
                folder / f"{name}.csv",
                events,
                "baseline2023" if np.isnan(unpack(raw).distance_m.flat[0]) else "baseline2024",
            )
