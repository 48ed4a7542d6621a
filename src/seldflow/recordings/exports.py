"""Label files that hold many recordings: which entry belongs to which."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import NamedTuple

from seldflow.errors import SeldflowError
from seldflow.recordings.class_names import composed
from seldflow.recordings.label_studio import file_of, read_export

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


class Entry(NamedTuple):
    """One recording's labels within an export."""

    path: Path
    address: str
    """Of its audio, as the export has it."""

    def __str__(self) -> str:
        return f"{self.path} ({file_of(self.address).name})"


LabelPlace = Path | Entry


def label_place(path: Path, address: str | None) -> LabelPlace:
    return Entry(path, address) if address else path


def file_at(place: LabelPlace) -> Path:
    return place.path if isinstance(place, Entry) else place


def entries_of(export: Path) -> list[Entry]:
    """Those that somebody has labelled. The others are not silent, but unknown."""
    return [Entry(export, address) for address, annotations in read_export(export).items() if annotations]


def assign_entries(entries: Iterable[Entry], files: Iterable[Path]) -> dict[Path, Entry]:
    """The entry of each of the `files` that has one: by stem, and where that repeats, by folders too."""
    by_stem, by_uploaded_stem = defaultdict(list), defaultdict(list)
    for file in dict.fromkeys(files):
        by_stem[composed(file.stem)].append(file)
        by_uploaded_stem[_as_uploaded(file.stem)].append(file)
    assigned: dict[Path, Entry] = {}
    for entry in entries:
        named = file_of(entry.address)
        stem = composed(named.stem)
        fitting = by_stem.get(stem, [])
        if not fitting and "upload" in named.parts:
            fitting = by_uploaded_stem.get(_UPLOAD_PREFIX.sub("", stem)) or by_uploaded_stem.get(stem, [])
        depths = [_shared_folders(named, file) for file in fitting]
        best = [file for file, depth in zip(fitting, depths, strict=True) if depth == max(depths)]
        if len(best) > 1:
            raise SeldflowError(f"{entry}: could label {best[0]} or {best[1]}. Give them different names.")
        if best and assigned.setdefault(best[0], entry) != entry:
            other = assigned[best[0]]
            raise SeldflowError(
                f"{other.path} ({other.address}) and {entry.path} ({entry.address}) both label {best[0]}. "
                "Keep one."
            )
    return assigned


def _as_uploaded(stem: str) -> str:
    """An upload keeps only letters, digits, dashes and dots, and has underscores for spaces."""
    return re.sub(r"[^-\w.]", "", composed(stem).replace(" ", "_"))


def _shared_folders(named: PurePath, file: Path) -> int:
    pairs = list(zip(named.parent.parts[::-1], file.parent.parts[::-1], strict=False))
    return next((depth for depth, (one, other) in enumerate(pairs) if one != other), len(pairs))
