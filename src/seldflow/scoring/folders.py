"""Scoring a folder of prediction files against a folder of references."""

import filecmp
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seldflow.errors import SeldflowError, some
from seldflow.files.listing import list_files
from seldflow.recordings.label_files import read_label_files
from seldflow.recordings.labels import Labels
from seldflow.scoring.ambiguity import count_folded
from seldflow.scoring.counts import count
from seldflow.scoring.metrics import summarize

_SPLIT = re.compile(r"dev-(train|validation|test)|^fold\d+(?=_)")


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
    pairs: Mapping[Path, Path],
    classes: Sequence[str],
    *,
    edition: str,
    jackknife: bool,
    dialect: str | None,
    reference_dialects: Mapping[Path, str | None],
    spans: Mapping[Path, np.ndarray] | None = None,
) -> dict[str, Any]:
    """`pairs` has each prediction file's reference. A dialect of None leaves it to the values.

    `spans` has, by reference, those of flat arrays and lines, by which both sides are folded.
    """
    spans = spans or {}
    distance = edition == "2024"
    read: dict[Path, Labels] = {}
    for name in dict.fromkeys(reference_dialects.values()):
        paths = [path for path in pairs.values() if reference_dialects[path] == name]
        labels = read_label_files(
            paths, classes, dialect=name, setting="--reference-dialect", needs_distance=distance
        )
        read.update(zip(paths, labels, strict=True))
    wanted = [read[path] for path in pairs.values()]
    if dialect is None and all(filecmp.cmp(*pair, shallow=False) for pair in pairs.items()):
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


def pair_files(predictions: Path, references: Path, subset: bool) -> dict[Path, Path]:
    """Each prediction's reference. Unless `subset`, a split with any prediction must have all."""
    if predictions.is_file() and references.is_file():
        return {predictions: references}
    by_stem = defaultdict(list)
    for path in (all_references := csv_files(references)):
        by_stem[path.stem].append(path)
    pairs: dict[Path, Path] = {}
    for path in csv_files(predictions):
        candidates = by_stem[path.stem]
        if len(candidates) > 1:
            candidates = [
                other for other in candidates if other.parent.name == path.parent.name
            ] or candidates
        if subset and not candidates:
            continue
        if len(candidates) != 1:
            fault = (
                f"could belong to {' or '.join(map(str, candidates))}" if candidates else "has no reference"
            )
            raise SeldflowError(f"{path}: {fault} in {references}.")
        pairs[path] = candidates[0]
    if not pairs:
        raise SeldflowError(f"{predictions}: no file has a reference in {references}.")
    covered = {reference: path for path, reference in pairs.items()}
    for path, reference in pairs.items():
        if covered[reference] != path:
            raise SeldflowError(f"{path} and {covered[reference]} both predict {reference}. Remove one.")
    if predictions.is_dir() and not subset:
        scored = {_split(path) for path in covered}
        due = [path for path in all_references if _split(path) in scored]
        refuse_missing(predictions, [path.name for path in due if path not in covered])
    return pairs


def refuse_missing(predictions: Path, missing: list[str]) -> None:
    if missing:
        raise SeldflowError(
            f"{predictions}: lacks {len(missing)} prediction file(s) of the split being scored: "
            f"{some(missing)}. Write an empty file for a recording with no events. If they are not meant to "
            "be scored, give --subset."
        )


def csv_files(place: Path) -> list[Path]:
    if not (files := [place] if place.is_file() else list_files(place, {".csv"})):
        raise SeldflowError(f"{place}: {'holds no CSV files' if place.exists() else 'no such folder'}.")
    return files


def _split(path: Path) -> str:
    """By DCASE's folder names, then its folds, then a folder's own name. All other files are one split."""
    named = _SPLIT.search(path.parent.name) or _SPLIT.search(path.stem)
    return (
        named[0] if named else path.parent.name if path.parent.name in ("train", "validation", "test") else ""
    )
