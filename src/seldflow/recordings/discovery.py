"""Finding recordings in a folder with the STARSS layout."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from seldflow.errors import SeldflowError
from seldflow.files.listing import AUDIO_SUFFIXES, VIDEO_SUFFIXES, list_files
from seldflow.recordings.layout import FOLDERS
from seldflow.recordings.manifest import File, Recording

_MEDIA = {folder: medium for medium, folder in FOLDERS.items()}
_SUFFIXES = {"foa": AUDIO_SUFFIXES, "mic": AUDIO_SUFFIXES, "video": VIDEO_SUFFIXES, "labels": {".csv"}}
_PLACE = re.compile(rf"(?:.*/)?({'|'.join(_MEDIA)})(?:_(dev|eval))?/(.*/)?([^/]+)(\.\w+)", re.IGNORECASE)
_STEM = re.compile(r"fold(\d+)_room(\d+)", re.IGNORECASE)
_SUBSET = re.compile(r"(?<![a-z])(train|validation|test)(?![a-z])")
_SYNTHETIC_FOLDS, _TEST_FOLD = ("1", "2"), "4"


def find_recordings(root: Path) -> list[Recording[Path]]:
    """All under `{foa,mic,video,metadata}[_dev|_eval]/`, at any depth, paired by subfolder and stem."""
    if not root.is_dir():
        raise SeldflowError(f"{root}: no such folder.")
    groups: dict[tuple[bool, str, str], dict[str, Any]] = {}
    cut = len(root.parts)
    for path in list_files(root, set().union(*_SUFFIXES.values())):
        if not (place := _PLACE.fullmatch("/".join(path.parts[cut:]))):
            continue
        folder, part, subfolder, stem, suffix = place.groups("")
        medium = _MEDIA[folder.lower()]
        if suffix.lower() in _SUFFIXES[medium]:
            files = groups.setdefault((part.lower() == "eval", subfolder, stem), {})
            if files.setdefault(medium, path) is not path:
                raise SeldflowError(
                    f"{files[medium]} and {path} are both the {medium} file of one recording. "
                    "Remove one, or list their folders as two datasets."
                )
    if not any("foa" in files or "mic" in files for files in groups.values()):
        raise SeldflowError(
            f"{root}: holds no audio under foa_dev/, mic_dev/, foa/, mic/, foa_eval/ or mic_eval/. "
            "Name the folder above those, or list your recordings in a table."
        )
    places = sorted(groups)
    recordings = [_describe(*place, groups[place]) for place in places]
    return with_unique_names(recordings, ["eval" if place[0] else place[1] for place in places])


def _describe(is_eval: bool, subfolder: str, stem: str, files: dict[str, Any]) -> Recording[Path]:
    named, subset = _STEM.match(stem), _SUBSET.search(subfolder.lower())
    fold = named[1] if named else None
    split = "eval" if is_eval else subset[1] if subset else "test" if fold == _TEST_FOLD else "train"
    synthetic = fold in _SYNTHETIC_FOLDS or "synth" in subfolder.lower()
    # Synthetic folds each number their rooms from 1; recorded rooms have one number in all folds.
    room = "" if not named else named[0] if synthetic else f"room{int(named[2])}"
    return Recording(stem, split, room, synthetic=synthetic, **files)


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
