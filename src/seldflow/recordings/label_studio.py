"""Label Studio's exports of audio regions: JSON, JSON-MIN, CSV and TSV. One holds many recordings."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import dropwhile
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

from seldflow.errors import SeldflowError
from seldflow.files.hashing import signature
from seldflow.files.listing import AUDIO_SUFFIXES, VIDEO_SUFFIXES
from seldflow.files.tables import MAX_TABLE_BYTES, Row, read_text
from seldflow.recordings.marked_events import MarkedEvent, marked_event, place_field

EXPORT_SUFFIXES = (".json", ".csv", ".tsv")
_HEAD_BYTES = 1 << 16
_MARKS = (
    (b"annotation_id", b"lead_time"),
    (b'"annotations"', b'"result"'),
    (b'"annotations"', b'"data"'),
    (b'"labels":', b'"start"', b'"end"'),
)
_NOT_CONTROLS = ("history",)


class Annotation(NamedTuple):
    task: str
    controls: Mapping[str, list[Any]]
    """The values of each control of the labelling interface, by its name."""


class _TaskRow(Row):
    """JSON has no lines to speak of, so errors name the task."""

    def error(self, message: str) -> SeldflowError:
        return SeldflowError(f"{self.path}, task {self.line}: {message}")


def is_export(path: Path) -> bool:
    if path.suffix.lower() not in EXPORT_SUFFIXES or not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as stream:
        return has_marks(stream.read(_HEAD_BYTES))
    return False  # reading it as labels reports the fault


def has_marks(content: bytes) -> bool:
    """A long task's regions may push all else out of the start of the file."""
    head = content[:_HEAD_BYTES].replace(b"\0", b"")
    return any(all(word in head for word in words) for words in _MARKS)


def read_export(path: Path) -> Mapping[str, list[Annotation]]:
    """By the address of its audio, each task's annotations that count. A task that nobody did has none."""
    return _read_export(path.absolute(), tuple(signature(path)))


@lru_cache(maxsize=4)
def _read_export(path: Path, _signature: tuple[int, ...]) -> dict[str, list[Annotation]]:
    text = read_text(path)
    found: dict[str, list[Annotation]] = defaultdict(list)
    try:
        tasks = json.loads(text) if text.lstrip().startswith(("[", "{")) else _table_tasks(text)
        for task in [tasks] if isinstance(tasks, dict) else tasks:
            is_full = isinstance(task.get("data"), dict) and "annotations" in task
            address = _address(path, task["data"] if is_full else task)
            found[address] += _full_annotations(task) if is_full else _short_annotations(task)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, csv.Error) as error:
        raise SeldflowError(
            f"{path}: is not as Label Studio exports it ({error}). Export it again, as JSON."
        ) from error
    return dict(found)


def _table_tasks(text: str) -> list[dict[str, Any]]:
    """A row is an entry of JSON-MIN, with its lists as JSON text. Notes may run over several lines."""
    csv.field_size_limit(MAX_TABLE_BYTES)  # all regions of a recording share one cell
    lines = list(dropwhile(lambda line: "annotation_id" not in line, io.StringIO(text)))
    if not lines:
        raise ValueError("it has no column annotation_id")
    delimiter = max(",;\t", key=lines[0].count)
    header, *rows = (
        [cell.strip() for cell in row]
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    )
    if any(any(row[len(header) :]) for row in rows):
        raise ValueError("a row has more fields than the header")
    return [
        {
            name: json.loads(cell) if cell.startswith("[{") else cell
            for name, cell in zip(header, row, strict=False)
        }
        for row in rows
        if any(row) and row != header
    ]


def file_of(address: str) -> PurePosixPath:
    """The path in an address: of an upload, of local storage (`?d=`), or on the web."""
    url = urlsplit(address)
    path = parse_qs(url.query.replace("+", "%2B")).get("d", [unquote(url.path)])[0]
    return PurePosixPath(path.replace("\\", "/"))


def _address(path: Path, data: Mapping[str, Any]) -> str:
    """The field is called `audio`, unless the labelling interface names it otherwise."""
    if isinstance(audio := data.get("audio"), str):
        return audio
    texts = {value for value in data.values() if isinstance(value, str)}
    for suffixes in (AUDIO_SUFFIXES, VIDEO_SUFFIXES):
        if len(found := [text for text in texts if file_of(text).suffix.lower() in suffixes]) == 1:
            return found[0]
    raise SeldflowError(f"{path}: a task does not name exactly one audio file. Call its field `audio`.")


def _full_annotations(task: Mapping[str, Any]) -> list[Annotation]:
    done = [annotation for annotation in task["annotations"] if not annotation.get("was_cancelled")]
    found = []
    for annotation in [annotation for annotation in done if annotation.get("ground_truth")] or done:
        controls = defaultdict(list)
        for result in annotation["result"]:
            if "value" in result:  # a relation between regions has none
                controls[result["from_name"]].append(result["value"] | {"region": result.get("id")})
        found.append(Annotation(str(task.get("id", "")), controls))
    return found


def _short_annotations(task: Mapping[str, Any]) -> list[Annotation]:
    controls = {
        name: value if isinstance(value, list) else [value]
        for name, value in task.items()
        if name not in _NOT_CONTROLS and value not in (None, "")
    }
    return (
        [Annotation(str(task.get("id", "")), controls)]
        if task.get("annotation_id") or _regions(controls)
        else []
    )


def export_events(path: Path, address: str | None) -> list[MarkedEvent]:
    """Those of one recording. Without an `address`, the export must hold just one."""
    export = read_export(path)
    if address is None and len(export) != 1:
        raise SeldflowError(
            f"{path}: holds the labels of {len(export)} recordings. Put it in a dataset's metadata/ under a "
            "name of its own, or name it in a recordings table."
        )
    address = address or next(iter(export))
    if len(annotations := export[address]) != 1:
        raise SeldflowError(
            f"{path}: has {len(annotations)} annotations of {file_of(address).name}. Keep one, or mark one "
            "as the ground truth and export as JSON."
        )
    task, controls = annotations[0]
    row = _TaskRow(path, int(task) if task.isdecimal() else 0, [], "")
    regions = _regions(controls)
    if not regions and not any(_regions(other.controls) for each in export.values() for other in each):
        raise SeldflowError(f"{path}: has no labelled regions of audio. Mark the events with a <Labels> tag.")
    if not regions and any(_has(value, "start") for values in controls.values() for value in values):
        raise row.error("its regions have no labels. Mark them with a <Labels> tag.")
    places = _places(row, regions, controls)
    return [
        marked_event(row, str(region["start"]), str(region.get("end")), str(label), place)
        for region, place in zip(regions, places, strict=True)
        for label in region["labels"] or [""]
    ]


def _regions(controls: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    return [value for values in controls.values() for value in values if _has(value, "labels", "start")]


def _has(value: Any, *keys: str) -> bool:
    return isinstance(value, dict) and all(key in value for key in keys)


def _region_key(value: Mapping[str, Any]) -> str:
    """Only the full JSON has the regions' ids."""
    return str(value.get("region") or [value.get(name) for name in ("start", "end", "channel")])


def _places(
    row: Row, regions: Sequence[Mapping[str, Any]], controls: Mapping[str, list[Any]]
) -> list[dict[str, str]]:
    """For each region, the numbers in its controls named azimuth, elevation and distance_m."""
    places: list[dict[str, str]] = [{} for _ in regions]
    by_key = defaultdict(list)
    for region, place in zip(regions, places, strict=True):
        by_key[_region_key(region)].append(place)
    for name, values in controls.items():
        if not (field := place_field(row, name)):
            continue
        for value in values:
            if not _has(value, "number", "start"):
                raise row.error(f'{name} must be a <Number> tag with perRegion="true".')
            owners = by_key[_region_key(value)]
            if len(owners) > 1 and not value.get("region"):
                raise row.error(f"two regions share their times, so {name} may be either's. Export as JSON.")
            for place in owners:
                place[field] = str(value["number"])
    return places
