"""Scoring a folder of prediction files against a folder of references."""

import filecmp
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seldflow.errors import SeldflowError
from seldflow.recordings.exports import LabelPlace, file_at
from seldflow.recordings.label_files import read_label_files
from seldflow.recordings.labels import Labels
from seldflow.scoring.ambiguity import count_folded
from seldflow.scoring.counts import count
from seldflow.scoring.metrics import summarize
from seldflow.scoring.pairing import pair_files


def score_folders(
    predictions: Path,
    references: Path,
    classes: Sequence[str],
    *,
    edition: str = "2023",
    jackknife: bool = False,
    subset: bool = False,
    dialect: str | None = None,
    reference_dialect: str | None = None,
) -> dict[str, Any]:
    """See `summarize` for the result. Either side may also be one file."""
    pairs = pair_files(predictions, references, subset)
    dialects = dict.fromkeys(pairs.values(), reference_dialect)
    return score_pairs(
        pairs, classes, edition=edition, jackknife=jackknife, dialect=dialect, reference_dialects=dialects
    )


def score_pairs(
    pairs: Mapping[Path, LabelPlace],
    classes: Sequence[str],
    *,
    edition: str,
    jackknife: bool,
    dialect: str | None,
    reference_dialects: Mapping[LabelPlace, str | None],
    spans: Mapping[LabelPlace, np.ndarray] | None = None,
) -> dict[str, Any]:
    """`pairs` has each prediction file's reference. A dialect of None leaves it to the values.

    `spans` has, by reference, those of flat arrays and lines, by which both sides are folded.
    """
    spans = spans or {}
    distance = edition == "2024"
    read: dict[LabelPlace, Labels] = {}
    for name in dict.fromkeys(reference_dialects.values()):
        paths = [path for path in pairs.values() if reference_dialects[path] == name]
        labels = read_label_files(
            paths, classes, dialect=name, setting="--reference-dialect", needs_distance=distance
        )
        read.update(zip(paths, labels, strict=True))
    wanted = [read[path] for path in pairs.values()]
    if dialect is None and all(
        filecmp.cmp(path, file_at(place), shallow=False) for path, place in pairs.items()
    ):
        found = wanted  # copies of the labels are in the labels' dialect, whatever else their values fit
    else:
        found = read_label_files(
            list(pairs), classes, dialect=dialect, predictions=True, needs_distance=distance
        )
    if distance:
        for path, rows in zip([*pairs, *pairs.values()], [*found, *wanted], strict=True):
            require_distance(rows, str(path))
    counts = [
        count(events.folded(span), references.folded(span), len(classes), edition)
        for events, references, span in zip(found, wanted, map(spans.get, pairs.values()), strict=True)
    ]
    return summarize(np.array(counts), classes, edition, jackknife=jackknife) | count_folded(spans.values())


def require_distance(labels: Labels, origin: str) -> None:
    if (unknown := np.isnan(labels.distance_m)).any():
        raise SeldflowError(
            f"{origin}: has no distance in frame {labels.frame[unknown.argmax()]}, and the 2024 metrics need "
            "it. Use the 2023 edition, or labels and a model with distance."
        )
