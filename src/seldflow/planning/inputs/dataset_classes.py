"""The classes that a new project starts with, as far as its dataset tells."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from seldflow.config.classes import STARSS_CLASSES
from seldflow.errors import SeldflowError
from seldflow.recordings.class_names import composed
from seldflow.recordings.exports import LabelPlace, label_place
from seldflow.recordings.label_tables import read_label_table
from seldflow.recordings.manifest import Recording

_DCASE_STEM = re.compile(r"fold\d+_room\d+_mix\d+")
_STARSS_FOLDER = re.compile(r"dev-(train|test)-(sony|tau)")
_MOST_CLASSES = 10_000
_NAMED = -1
_STARSS = STARSS_CLASSES, "those of STARSS"


def classes_in_labels(recordings: Sequence[Recording[Path]]) -> tuple[Sequence[str], str]:
    """The names, and a remark on where they come from."""
    labelled = [(recording, recording.labels) for recording in recordings if recording.labels]
    if not labelled or all(_is_from_starss(path) for _, path in labelled):
        return _STARSS
    words, highest = _read_classes([label_place(path, r.label_entry) for r, path in labelled])
    if words:
        names = sorted(_distinct(words), key=str.casefold)
        if len(names) == len(STARSS_CLASSES) and all(name in STARSS_CLASSES for name in names):
            return _STARSS
        if highest == _NAMED:
            return names, "as the label files name them"
    # The DCASE generators and SpatialScaper write STARSS's classes, unless they were changed.
    is_dcase = all(_DCASE_STEM.match(path.stem) for _, path in labelled)
    is_generated = all(recording.synthetic or _is_from_starss(path) for recording, path in labelled)
    last = len(STARSS_CLASSES) - 1
    if is_dcase and not words and (highest == last or (is_generated and highest < last)):
        return _STARSS
    count = max(highest + 1, len(words), 1)
    return [f"class {number}" for number in range(count)], "the labels have numbers: put your names here"


def _is_from_starss(path: Path) -> bool:
    return bool(_STARSS_FOLDER.fullmatch(path.parent.name) and _DCASE_STEM.match(path.stem))


def _read_classes(paths: Sequence[LabelPlace]) -> tuple[list[str], int]:
    """The class names that the files use, and the highest class number."""
    words: dict[str, int] = {}
    highest = _NAMED
    for path in paths:
        # A bad file is for `seldflow check` to report, together with all the others.
        with suppress(SeldflowError):
            table = read_label_table(path, lambda word: words.setdefault(composed(word), _NAMED))
            numbers = table.values[:, table.names.index("class") if table.names else 1]
            highest = max(highest, int(numbers[numbers < _MOST_CLASSES].max(initial=_NAMED)))
    return list(words), highest


def _distinct(words: Sequence[str]) -> list[str]:
    """A config's classes must differ by more than letter case."""
    return list({word.casefold(): word for word in reversed(words)}.values())
