"""Which files of a dataset folder belong together, and which belong to nothing."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

from seldflow.errors import SeldflowError
from seldflow.files.listing import AUDIO_SUFFIXES, VIDEO_SUFFIXES, list_other_files
from seldflow.recordings.layout import FOLDERS
from seldflow.recordings.splits import split_named, words_of

_MEDIA = {folder: medium for medium, folder in FOLDERS.items()} | {"labels": "labels"}
_SUFFIXES = {"foa": AUDIO_SUFFIXES, "mic": AUDIO_SUFFIXES, "video": VIDEO_SUFFIXES, "labels": {".csv"}}
_MEDIUM_FOLDER = re.compile(rf"({'|'.join(_MEDIA)})(?:[_-](.+))?", re.IGNORECASE)
_PAPERWORK = re.compile(r"(readme|licen[cs]e)\b.*|thumbs\.db|desktop\.ini", re.IGNORECASE)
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


def pair_files(root: Path) -> tuple[dict[Place, dict[str, Path]], list[Path]]:
    """Each recording's files by medium, and the audio, video and label files that are part of none."""
    groups: dict[Place, dict[str, Path]] = defaultdict(dict)
    spares, others, cut = [], [], len(root.parts)
    describe = cache(_describe_folder)
    for path in list_other_files(root, ()):
        folder, (stem, _, suffix) = describe(path.parts[cut:-1]), path.name.rpartition(".")
        if not folder or f".{suffix.lower()}" not in _SUFFIXES[folder.medium]:
            others.append((path, folder is not None))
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
    stems = {place.stem for place in groups}
    unused += [path for path, is_inside in others if _may_be_data(path, is_inside, stems)]
    unused += [path for files in groups.values() if not has_audio(files) for path in files.values()]
    return groups, sorted(unused)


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
    by_stem = defaultdict(list)
    for place in groups if orphans else ():
        if has_audio(groups[place]):
            by_stem[place.is_eval, place.stem].append(place)
    for orphan in orphans:
        fitting = [p for p in by_stem[orphan.is_eval, orphan.stem] if orphan.subfolder in ("", p.subfolder)]
        if len(fitting) == 1 and not set(groups[orphan]) & set(groups[fitting[0]]):
            groups[fitting[0]] |= groups.pop(orphan)


def _may_be_data(path: Path, in_medium_folder: bool, stems: set[str]) -> bool:
    if in_medium_folder:
        return not _PAPERWORK.fullmatch(path.name)
    suffix = path.suffix.lower()
    if suffix == ".json" and path.parent.name == "records":
        return False  # what `seldflow synthesize` notes about each scene
    return suffix in AUDIO_SUFFIXES or suffix in VIDEO_SUFFIXES or (suffix in _TABLES and path.stem in stems)
