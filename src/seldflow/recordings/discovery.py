"""Finding recordings in a folder with the STARSS layout."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from seldflow.errors import SeldflowError, some
from seldflow.recordings.arrays import IMPLIED, has_published_name
from seldflow.recordings.manifest import File, Recording
from seldflow.recordings.pairing import Place, has_audio, pair_files
from seldflow.recordings.published import Published, recognise
from seldflow.recordings.splits import (
    UNCLEAR,
    is_development,
    is_named_for_a_split,
    split_named,
    split_of_folders,
)
from seldflow.recordings.tool_files import with_exported_labels

_STEM = re.compile(r"fold(\d+)_room(\d+)", re.IGNORECASE)
_SYNTHETIC_FOLDS, _TEST_FOLD = ("1", "2"), "4"
_Folders = tuple[str, ...]


class Found(NamedTuple):
    recordings: list[Recording[Path]]
    """Those whose split is unclear are `eval`, so that nothing trains on them."""
    unused: list[Path]
    problems: list[str]
    published: Published | None


def find_recordings(root: Path) -> list[Recording[Path]]:
    return scan_folder(root, {}).recordings


def scan_folder(root: Path, splits: Mapping[str, str]) -> Found:
    """All under `{foa,mic,video,metadata}[_dev|_eval]/`, at any depth, paired by subfolder and stem.

    `splits` gives the split of folders, or of folds such as `fold4`, by name.
    """
    if not root.is_dir():
        raise SeldflowError(f"{root}: no such folder.")
    groups, unused, exports = pair_files(root)
    if not any(map(has_audio, groups.values())):
        raise SeldflowError(
            f"{root}: holds no audio under foa_dev/, mic_dev/, foa/, mic/, foa_eval/ or mic_eval/. "
            "Name the folder above those, or list your recordings in a table."
        )
    places, cut = sorted(groups), len(root.parts)
    published = recognise((place.subfolder.strip("/"), place.stem) for place in places if not place.is_eval)
    top = Path(os.path.abspath(root)).name  # noqa: PTH100  # a link's own name counts, not its target's
    folders = {place: (top, *_main_file(groups[place]).parts[cut:-1]) for place in places}
    said = _splits_of_folders(set(folders.values()), splits)
    recordings, unclear = [], set()
    for place in places:
        recording = _describe(place, groups[place], published)
        split, decider = _split(place, recording, said[folders[place]], top, splits)
        if split == UNCLEAR:
            unclear.add(decider)
            split = "eval"
        recordings.append(recording if split == recording.split else replace(recording, split=split))
    if exports:
        recordings = with_exported_labels(recordings, exports)
        unused = sorted([*unused, *set(exports) - {recording.labels for recording in recordings}])
    names = {name for path in said for name in path} | {place.stem.partition("_")[0] for place in places}
    problems = [_ask_for_split(root, name) for name in sorted(unclear)]
    if idle := sorted(set(splits) - names):
        problems.append(f"{root}: has no audio folder or fold {some(idle)}. Correct the dataset's `splits`.")
    origins = ["eval" if p.is_eval else "/".join([*p.outer_splits, p.subfolder]) for p in places]
    return Found(with_unique_names(recordings, origins), unused, problems, published)


def _split(
    place: Place,
    by_name: Recording[Path],
    said: tuple[str | None, str],
    top: str,
    declared: Mapping[str, str],
) -> tuple[str, str]:
    """Weighs what the folders have `said` against the file's name. Also returns the name that decides."""
    split, decider = said
    if (fold := place.stem.partition("_")[0]) in declared:
        return declared[fold], fold
    if split and decider in declared:
        return split, decider
    if place.is_eval:
        return "eval", ""
    if not split and not by_name.room:
        split, decider = split_named(top), top
    # A folder such as `training data` may hold a whole dataset, with its test fold.
    if not split or (split == "train" and decider not in place.subfolder.split("/")):
        return by_name.split, ""
    return split, decider


def _main_file(files: dict[str, Path]) -> Path:
    return files.get("foa") or files.get("mic") or next(iter(files.values()))


def _splits_of_folders(
    paths: Collection[_Folders], declared: Mapping[str, str]
) -> dict[_Folders, tuple[str | None, str]]:
    """Each path starts with the dataset's own folder, whose name may also be a mere title."""
    below: dict[_Folders, set[str | None]] = defaultdict(set)
    for path in paths:
        for depth in range(len(path)):
            below[path[: depth + 1]].update(map(split_named, path[depth + 1 :]))
    found = {}
    for path in paths:
        mixed = [bool(below[path[: depth + 1]] - {None, "train"}) for depth in range(len(path))]
        start = 0 if is_named_for_a_split(path[0]) or path[0] in declared else 1
        found[path] = split_of_folders(path[start:], declared, mixed[start:])
    # DCASE's development set holds the training data. Beside a training folder, `dev` is for validation.
    parents = {
        path[:depth] for path in paths for depth, name in enumerate(path) if split_named(name) == "train"
    }
    for path in paths:
        for depth, name in enumerate(path):
            if depth and path[:depth] in parents and not found[path][0] and is_development(name):
                found[path] = UNCLEAR, name
    return found


def _ask_for_split(root: Path, name: str) -> str:
    return (
        f"{root}: the name of the folder {name!r} leaves its split open. Give the dataset "
        f'`splits: {{"{name}": test}}`, with train, validation, test or eval.'
    )


def _describe(place: Place, files: dict[str, Any], published: Published | None) -> Recording[Path]:
    """As far as the names of its files tell."""
    if "mic" in files and has_published_name(place.stem, is_eval=place.is_eval):
        files = files | IMPLIED
    if published and (known := published.stem.match(place.stem)):
        split = published.splits.get(int(known[2]), "train")
        return Recording(place.stem, split, known[1], synthetic=True, **files)
    named = _STEM.match(place.stem)
    fold = named[1] if named else None
    synthetic = fold in _SYNTHETIC_FOLDS or "synth" in place.subfolder.lower()
    synthetic |= (
        bool(named) and "labels" in files and files["labels"].parent.name == "labels"
    )  # SpatialScaper
    # Synthetic folds each number their rooms from 1; recorded rooms have one number in all folds.
    room = "" if not named else named[0] if synthetic else f"room{int(named[2])}"
    return Recording(
        place.stem, "test" if fold == _TEST_FOLD else "train", room, synthetic=synthetic, **files
    )


def with_unique_names(recordings: Sequence[Recording[File]], origins: Sequence[str]) -> list[Recording[File]]:
    """Names become file names. Those that repeat, in any letter case, get their origin in front."""
    counts = Counter(recording.name.casefold() for recording in recordings)
    renamed, taken = [], {name for name, count in counts.items() if count == 1}
    for recording, origin in zip(recordings, origins, strict=True):
        if counts[recording.name.casefold()] > 1:
            name = f"{origin.strip('/').replace('/', '_')}_{recording.name}".lstrip("_.")
            while name.casefold() in taken:
                name += "_again"
            taken.add(name.casefold())
            recording = replace(recording, name=name)
        renamed.append(recording)
    return renamed
