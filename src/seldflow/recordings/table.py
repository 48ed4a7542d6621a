"""Recordings listed in a user's own table."""

import os
import unicodedata
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from seldflow.errors import SeldflowError
from seldflow.files.tables import Record, read_records
from seldflow.recordings.class_names import composed
from seldflow.recordings.discovery import with_unique_names
from seldflow.recordings.manifest import SPLITS, Recording
from seldflow.recordings.splits import SPLIT_WORDS
from seldflow.recordings.tool_files import with_table_entries

_COLUMNS = ("audio", "format", "mic", "video", "labels", "split", "room", "name", "ambisonics")
_OFFSETS = ("time_offset_s", "yaw_offset_deg")
_ALIASES = {"foa": "audio", "label": "labels", "time_offset": "time_offset_s", "yaw_offset": "yaw_offset_deg"}
_SPLITS = {word: split for split in SPLITS for word in SPLIT_WORDS[split].split()}


def read_recordings_table(path: Path, ambisonics: str, problems: list[str]) -> list[Recording[Path]]:
    """Paths are relative to the table. A faulty row is described in `problems` and left out."""
    records = read_records(path, ["split"], _ALIASES)
    for column in dict.fromkeys(column for record in records for column in record.values):
        known = (*_COLUMNS, *_OFFSETS)
        # Columns of the user's own, such as notes, are fine. A slip in one of ours would lose data.
        meant = get_close_matches(column, known, 1, 0.8) or [k for k in _OFFSETS if "offset" in column]
        if column not in known and meant:
            raise SeldflowError(f"{path}: unknown column {column!r}. Did you mean {' or '.join(meant)}?")
    if not records:
        raise SeldflowError(f"{path}: lists no recordings.")
    recordings, origins = [], []
    for record in records:
        try:
            recordings.append(recording := _recording(record, ambisonics))
            origins.append((recording.foa or recording.mic or path).parent.name)
        except SeldflowError as error:
            problems.append(str(error))
    return with_unique_names(with_table_entries(recordings, problems), origins)


def _file(record: Record, column: str) -> Path:
    # Unlike pathlib's, these two functions never raise on an odd name.
    written = os.path.expanduser(record[column].replace("\\", "/"))  # noqa: PTH111
    # A table and a disk may write the same accent in different ways.
    for name in (written, *(unicodedata.normalize(form, written) for form in ("NFC", "NFD"))):
        if os.path.isfile(path := record.row.path.parent / name):  # noqa: PTH113
            return path
    raise record.row.error(f"the {column} file {record.row.path.parent / written} does not exist.")


def _recording(record: Record, ambisonics: str) -> Recording[Path]:
    def choice(column: str, options: dict[str, str], default: str = "") -> str:
        if (value := record[column].casefold() or default) not in options:
            allowed = ", ".join(dict.fromkeys(options.values()))
            raise record.row.error(f"the {column} {record[column]!r} is none of {allowed}.")
        return options[value]

    audio_format = choice("format", {"foa": "foa", "mic": "mic"}, "foa")
    files: dict[str, Any] = {}
    for column, medium in (("audio", audio_format), ("mic", "mic"), ("video", "video"), ("labels", "labels")):
        if record[column]:
            files[medium] = _file(record, column)
    if not (audio := files.get("foa") or files.get("mic")):
        raise record.row.error("names no audio file in a column `audio` or `mic`.")
    name = record["name"] or audio.stem
    if name.startswith(".") or "/" in name or "\\" in name:
        raise record.row.error(f"the name {name!r} cannot be a file name.")
    conventions = {"ambix": "acn-sn3d", **{name: name for name in ("auto", "acn-sn3d", "acn-n3d", "fuma")}}
    return Recording(
        name,
        choice("split", _SPLITS),
        composed(record["room"]).casefold(),
        ambisonics=choice("ambisonics", conventions, ambisonics),
        time_offset_s=record.number("time_offset_s", 0.0),
        yaw_offset_deg=record.number("yaw_offset_deg", 0.0),
        **files,
    )
