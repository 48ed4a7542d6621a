"""Which reference belongs to which prediction file."""

import re
from collections import defaultdict
from pathlib import Path

from seldflow.errors import SeldflowError, some
from seldflow.files.listing import list_files
from seldflow.recordings.exports import Entry, LabelPlace, assign_entries, entries_of, file_at
from seldflow.recordings.label_studio import EXPORT_SUFFIXES, file_of, is_export
from seldflow.recordings.marked_events import recording_stem
from seldflow.recordings.published import fold_of
from seldflow.recordings.tool_files import is_label_text

_DCASE_FOLDER = re.compile(r"dev-(train|validation|test)")


def pair_files(predictions: Path, references: Path, subset: bool) -> dict[Path, LabelPlace]:
    """Each prediction's reference. Unless `subset`, a split with any prediction must have all."""
    if predictions.is_file() and references.is_file() and not is_export(references):
        return {predictions: references}
    if not references.exists():
        raise SeldflowError(f"{references}: no such folder.")
    predicted = csv_files(predictions)
    files, entries = _references(references, {path.stem for path in predicted})
    exported = assign_entries(entries, predicted)
    by_stem = defaultdict(list)
    for path in files:
        by_stem[recording_stem(path.stem)].append(path)
    pairs: dict[Path, LabelPlace] = {}
    for path in predicted:
        named = by_stem[path.stem]
        if len(named) > 1:
            named = [other for other in named if other.parent.name == path.parent.name] or named
        candidates: list[LabelPlace] = [*named, exported[path]] if path in exported else [*named]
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
        scored = {_split(place) for place in covered}
        everything: list[LabelPlace] = [*files, *entries]
        refuse_missing(
            predictions, [_name(p) for p in everything if _split(p) in scored and p not in covered]
        )
    return pairs


def _references(place: Path, predicted: set[str]) -> tuple[list[Path], list[Entry]]:
    """The label files of single recordings, and the entries of exports. A CSV goes before a text file."""
    found = [place] if place.is_file() else list_files(place, {".txt", *EXPORT_SUFFIXES})
    tables = {path for path in found if path.suffix.lower() == ".csv"}
    exports = {
        path for path in found if (path not in tables or path.stem not in predicted) and is_export(path)
    }
    taken = {path.stem for path in tables - exports}
    texts = {
        path
        for path in found
        if path.suffix.lower() == ".txt" and recording_stem(path.stem) not in taken and is_label_text(path)
    }
    if not (tables or texts or exports):
        raise SeldflowError(f"{place}: holds no label files.")
    return sorted((tables | texts) - exports), [
        entry for path in sorted(exports) for entry in entries_of(path)
    ]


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


def _name(place: LabelPlace) -> str:
    return file_of(place.address).name if isinstance(place, Entry) else place.name


def _split(place: LabelPlace) -> str:
    """By DCASE's folder names, then its folds, then a folder's own name. All other files are one split."""
    folder = file_at(place).parent.name
    if named := _DCASE_FOLDER.search(folder):
        return named[0]
    return fold_of(_name(place)) or (folder if folder in ("train", "validation", "test") else "")
