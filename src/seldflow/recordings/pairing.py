"""Which files of a dataset folder belong together, and which belong to nothing."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

from seldflow.errors import SeldflowError
from seldflow.files.listing import AUDIO_SUFFIXES, VIDEO_SUFFIXES, list_other_files
from seldflow.recordings.label_studio import is_export
from seldflow.recordings.layout import FOLDERS
from seldflow.recordings.marked_events import recording_stem
from seldflow.recordings.splits import split_named, words_of
from seldflow.recordings.tool_files import PAPERWORK

_MEDIA = {folder: medium for medium, folder in FOLDERS.items()} | {"labels": "labels"}
_SUFFIXES = {"foa": AUDIO_SUFFIXES, "mic": AUDIO_SUFFIXES, "video": VIDEO_SUFFIXES, "labels": {".csv"}}
_MEDIUM_FOLDER = re.compile(rf"({'|'.join(_MEDIA)})(?:[_-](.+))?", re.IGNORECASE)
_TABLES = {".csv", ".tsv", ".txt", ".xlsx", ".json", ".jams"}


class Place(NamedTuple):
    """What the files of one recording have in common."""

    is_eval: bool
    subfolder: str
    stem: str
    outer_splits: tuple[str, ...]
    """What the folders down to the medium's own say about the split."""


class _Folder(NamedTuple):
    medium: str
    is_eval: bool
    subfolder: str
    outer_splits: tuple[str, ...]
    is_spare: bool
    """`labels/` counts only where `metadata/` has no such file."""


def pair_files(root: Path) -> tuple[dict[Place, dict[str, Path]], list[Path], list[Path]]:
    """Each recording's files by medium, the files that are part of none, and Label Studio's exports."""
    groups: dict[Place, dict[str, Path]] = defaultdict(dict)
    spares, texts, others, cut = [], [], [], len(root.parts)
    describe = cache(_describe_folder)
    for path in list_other_files(root, ()):
        folder, (stem, _, suffix) = describe(path.parts[cut:-1]), path.name.rpartition(".")
        if folder and folder.medium == "labels" and suffix.lower() == "txt":
            texts.append(
                (Place(folder.is_eval, folder.subfolder, recording_stem(stem), folder.outer_splits), path)
            )
        if not folder or f".{suffix.lower()}" not in _SUFFIXES[folder.medium]:
            others.append((path, folder))
            continue
        place = Place(folder.is_eval, folder.subfolder, stem, folder.outer_splits)
        if folder.is_spare:
            spares.append((place, path))
        elif groups[place].setdefault(folder.medium, path) is not path:
            raise SeldflowError(
                f"{groups[place][folder.medium]} and {path} are both the {folder.medium} file of one "
                "recording. Move one away, or list their folders as two datasets."
            )
    unused = [path for place, path in spares if groups[place].setdefault("labels", path) is not path]
    _adopt_orphans(groups)
    exports = _take_exports(groups, [path for path, folder in others if folder and folder.medium == "labels"])
    used = {*exports, *_adopt_texts(groups, texts)}
    stems = {place.stem for place in groups}
    unused += [
        path for path, folder in others if path not in used and _may_be_data(path, bool(folder), stems)
    ]
    unused += [path for files in groups.values() if not has_audio(files) for path in files.values()]
    return groups, sorted(unused), exports


def has_audio(files: dict[str, Path]) -> bool:
    return "foa" in files or "mic" in files


def _describe_folder(parts: tuple[str, ...]) -> _Folder | None:
    """The innermost folder that is named for a medium decides, as archives often nest two."""
    found = []
    for depth, name in enumerate(parts):
        if not (match := _MEDIUM_FOLDER.fullmatch(name)):
            continue
        kind, part = match[1].lower(), (match[2] or "dev").lower()
        if part == "dev" or (split_named(part) and len(set(words_of(part)) - {"dev", "set"}) == 1):
            splits = tuple(dict.fromkeys(filter(None, map(split_named, parts[: depth + 1]))))
            subfolder = "".join(f"{name}/" for name in parts[depth + 1 :])
            outer = () if part == "eval" else splits
            found.append(_Folder(_MEDIA[kind], part == "eval", subfolder, outer, kind == "labels"))
    return next(iter([folder for folder in found if not folder.is_spare][::-1] + found), None)


def _adopt_orphans(groups: dict[Place, dict[str, Path]]) -> None:
    """Labels or video may lie in one folder while the audio is sorted into several."""
    orphans = [place for place, files in groups.items() if not has_audio(files) and not place.outer_splits]
    for orphan, home in _homes(groups, orphans).items():
        if not set(groups[orphan]) & set(groups[home]):
            groups[home] |= groups.pop(orphan)


def _homes(groups: dict[Place, dict[str, Path]], orphans: list[Place]) -> dict[Place, Place]:
    """For those that have exactly one, the place with audio that they fit."""
    by_stem, homes = defaultdict(list), {}
    for place in groups if orphans else ():
        if has_audio(groups[place]):
            by_stem[place.is_eval, place.stem].append(place)
    for orphan in orphans:
        fitting = [p for p in by_stem[orphan.is_eval, orphan.stem] if orphan.subfolder in ("", p.subfolder)]
        if len(fitting) == 1:
            homes[orphan] = fitting[0]
    return homes


def _adopt_texts(groups: dict[Place, dict[str, Path]], texts: list[tuple[Place, Path]]) -> list[Path]:
    """Audacity's and Raven's files label audio that has no CSV. Returns those that do."""
    homes = _homes(groups, [place for place, _ in texts if place not in groups and not place.outer_splits])
    adopted: dict[Place, Path] = {}
    for place, path in texts:
        files = groups.get(home := homes.get(place, place), {})
        if has_audio(files) and "labels" not in files and adopted.setdefault(home, path) is not path:
            raise SeldflowError(
                f"{adopted[home]} and {path} both label one recording. Join them, or keep one."
            )
    for home, path in adopted.items():
        groups[home]["labels"] = path
    return list(adopted.values())


def _take_exports(groups: dict[Place, dict[str, Path]], others: list[Path]) -> list[Path]:
    """Among the `others` in label folders, and among the CSVs that are named for no audio."""
    exports = list(filter(is_export, others))
    if any(
        has_audio(files) and "labels" not in files and not place.is_eval for place, files in groups.items()
    ):
        for place in [
            p for p, files in groups.items() if set(files) == {"labels"} and is_export(files["labels"])
        ]:
            exports.append(groups.pop(place)["labels"])
    return sorted(exports)


def _may_be_data(path: Path, in_medium_folder: bool, stems: set[str]) -> bool:
    if in_medium_folder:
        return not PAPERWORK.fullmatch(path.name)
    suffix = path.suffix.lower()
    if suffix == ".json" and path.parent.name == "records":
        return False  # what `seldflow synthesize` notes about each scene
    return suffix in AUDIO_SUFFIXES or suffix in VIDEO_SUFFIXES or (suffix in _TABLES and path.stem in stems)
