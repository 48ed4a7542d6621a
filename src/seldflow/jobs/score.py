"""Rule `score`: the metrics of one split, and each recording's counts for the report."""

from pathlib import Path

import numpy as np

from seldflow.cache.labels import load_labels
from seldflow.config.arrays import ArrayGeometry
from seldflow.errors import SeldflowError
from seldflow.files.atomic import write_json
from seldflow.recordings.label_files import read_label_files
from seldflow.scoring.ambiguity import count_folded, spans_of
from seldflow.scoring.counts import count
from seldflow.scoring.folders import require_distance
from seldflow.scoring.metrics import summarize


def run(
    output: Path,
    *,
    predictions: Path,
    labels: dict[str, Path],
    classes: list[str],
    edition: str,
    split: str,
    arrays: dict[str, ArrayGeometry] | None = None,
) -> None:
    """`arrays` is as in `jobs.decode`. The report takes the spans from this output, and needs no argument."""
    spans = spans_of(arrays)
    files = {name: predictions / f"{name}.csv" for name in labels}
    if split == "validation":
        files = {name: path for name, path in files.items() if path.exists()}
    elif missing := [path for path in files.values() if not path.exists()]:
        raise SeldflowError(f"{missing[0]}: is missing. Delete {predictions}, and it is made again.")
    counts = {}
    for name, events in zip(
        files,
        read_label_files(list(files.values()), classes, dialect="baseline2024", predictions=True),
        strict=True,
    ):
        references, span = load_labels(labels[name]), spans.get(name)
        if edition == "2024":
            require_distance(references, f"The label file of {name}")
        counts[name] = count(events.folded(span), references.folded(span), len(classes), edition)
    result = {}
    if counts:
        result = summarize(np.array(list(counts.values())), classes, edition, jackknife=True)
        result["SELD_of_present_classes"] = result["present_classes"]["SELD"]
    if folded := {name: spans[name] for name in counts if name in spans}:
        result |= count_folded(folded.values())
        result["spans"] = {name: span.tolist() for name, span in folded.items()}
    write_json(output, result | {"counts": {name: values.tolist() for name, values in counts.items()}})
