"""Finding the label files of Audacity, Raven and Label Studio among other files."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from seldflow.errors import SeldflowError
from seldflow.files.tables import is_number, read_rows
from seldflow.recordings.exports import assign_entries, entries_of
from seldflow.recordings.label_studio import is_export
from seldflow.recordings.manifest import Recording
from seldflow.recordings.marked_events import raven_header

PAPERWORK = re.compile(r"(readme|licen[cs]e)\b.*|thumbs\.db|desktop\.ini", re.IGNORECASE)


def is_label_text(path: Path) -> bool:
    """Whether a .txt file holds labels, and not notes or a list."""
    with suppress(SeldflowError):
        rows = read_rows(path)
        has_times = any(len(row.cells) > 1 and all(map(is_number, row.cells[:2])) for row in rows[:5])
        return not PAPERWORK.fullmatch(path.name) and bool(not rows or has_times or raven_header(rows))
    return False


def with_exported_labels(
    recordings: Sequence[Recording[Path]], exports: Iterable[Path]
) -> list[Recording[Path]]:
    """Give each recording that has no label file of its own its entry in one of the `exports`."""
    audio = [recording.foa or recording.mic for recording in recordings]
    entries = assign_entries((entry for path in exports for entry in entries_of(path)), filter(None, audio))
    found = []
    for recording, file in zip(recordings, audio, strict=True):
        entry = entries.get(file) if file else None
        if entry and recording.labels:
            raise SeldflowError(f"{recording.labels} and {entry.path} both label {file}. Keep one.")
        found.append(replace(recording, labels=entry.path, label_entry=entry.address) if entry else recording)
    return found


def with_table_entries(recordings: Sequence[Recording[Path]], problems: list[str]) -> list[Recording[Path]]:
    """Rows of a table may name an export. Those whose audio nobody has labelled in it have no labels."""
    rows: dict[Path, list[int]] = {}
    for number, recording in enumerate(recordings):
        if labels := recording.labels:
            rows.setdefault(labels, []).append(number)
    found = list(recordings)
    for path, numbers in rows.items():
        audio = found[numbers[0]].foa or found[numbers[0]].mic
        is_own_csv = audio and path.name == f"{audio.stem}.csv" and len(numbers) == 1
        if is_own_csv or not is_export(path):
            continue
        labelled = with_exported_labels([replace(found[number], labels=None) for number in numbers], [path])
        if not any(recording.labels for recording in labelled):
            problems.append(
                f"{path}: has no annotation of {audio}, nor of any other audio that is listed with it. "
                "Name the audio files as they are named in Label Studio."
            )
        for number, recording in zip(numbers, labelled, strict=True):
            found[number] = recording
    return found
