"""Events as people mark them in an audio editor: Audacity's label tracks and Raven's selection tables."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from seldflow.files.tables import Row, column_name, is_number
from seldflow.recordings.headers import quantity_named

PLACE_FIELDS = ("azimuth", "elevation", "distance_m")
_IN_TEXT = re.compile(
    r"[\s,;]*\b(az|azimuth|el|elevation|dist|distance)\s*=\s*([^\s;]*?)[,;]?(?=\s|$|[a-z]+\s*=)",
    re.IGNORECASE,
)
_FIELD_IN_TEXT = {"a": "azimuth", "e": "elevation", "d": "distance_m"}
_LIKE_A_PLACE = re.compile(r"(^|_)(azi|elev|dist(ance)?(_|$)|doa|bearing|direction|angle|theta|phi(_|$))")
_RAVEN_CLASSES = ("class", "label", "species", "common_name", "annotation", "call_type", "type", "tags")
_RAVEN_NAME = re.compile(r"(\.(wav|flac|aiff?))?(\.Table\.\d+)?\.selections$", re.IGNORECASE)
_SAME_TIME_S = 0.01


class MarkedEvent(NamedTuple):
    """All is still text. What is not given is empty."""

    row: Row
    onset: str
    offset: str
    class_name: str
    azimuth: str
    elevation: str
    distance_m: str


def recording_stem(stem: str) -> str:
    """Raven saves the table of `take1.wav` as `take1.Table.1.selections.txt`."""
    return _RAVEN_NAME.sub("", stem)


def marked_event(row: Row, onset: str, offset: str, text: str, place: Mapping[str, str]) -> MarkedEvent:
    """`text` is the class, perhaps with `az=30 el=0 dist=2`. `place` has those that stand in fields."""
    given = {field: value for field, value in place.items() if value}
    for name, value in _IN_TEXT.findall(text):
        field = _FIELD_IN_TEXT[name[0].lower()]
        if field in given:
            raise row.error(f"the {field} is given twice.")
        given[field] = value.removesuffix("m") if field == "distance_m" else value
    if not (class_name := _IN_TEXT.sub("", text).strip()):
        raise row.error("the event has no class. Label it, or delete it.")
    return MarkedEvent(row, onset, offset, class_name, *(given.get(field, "") for field in PLACE_FIELDS))


def place_field(row: Row, name: str) -> str | None:
    """Which of PLACE_FIELDS a column or control holds. One that only looks so is not passed over."""
    if (quantity := quantity_named(column_name(name))) in PLACE_FIELDS:
        return quantity
    if _LIKE_A_PLACE.search(column_name(name)):
        raise row.error(
            f"{name!r} may hold a direction or a distance. Name it azimuth or elevation (in degrees) or "
            "distance_m, or something unlike those."
        )
    return None


def without_frequencies(rows: list[Row]) -> list[Row]:
    """Audacity puts a label's spectral selection on a further line, which starts with a backslash."""
    return [row for row in rows if row.cells[0] != "\\"]


def are_audacity_labels(rows: Sequence[Row]) -> bool:
    """Start, end and text. Three bare numbers in a CSV may as well be frames."""
    first = rows[0]
    has_text = len(first.cells) == 3 and not is_number(first.cells[2])
    return len(first.cells) <= 3 and (has_text or first.path.suffix.lower() == ".txt")


def audacity_events(rows: Sequence[Row]) -> list[MarkedEvent]:
    events = []
    for row in rows:
        if len(row.cells) not in (2, 3):
            raise row.error(f"has {len(row.cells)} fields where a start, an end and a label are expected.")
        events.append(marked_event(row, row.cells[0], row.cells[1], "".join(row.cells[2:]), {}))
    return events


def raven_header(rows: Sequence[Row]) -> Row | None:
    for row in rows:
        if is_number(row.cells[0]):
            break
        if {"selection", "begin_time_s", "end_time_s"} <= set(map(column_name, row.cells)):
            return row
    return None


def raven_events(header: Row, rows: Sequence[Row]) -> list[MarkedEvent]:
    """A selection has a row for each view and channel, and is one event."""
    names = [column_name(cell) for cell in header.cells]
    body = [row for row in rows if row.line > header.line and row.cells != header.cells]
    if wide := next((row for row in body if len(row.cells) > len(names)), None):
        raise wide.error(f"has {len(wide.cells)} fields under {len(names)} names.")
    records = [dict.fromkeys(names, "") | dict(zip(names, row.cells, strict=False)) for row in body]
    _refuse_several_files(body, records)
    class_column = next((name for name in _RAVEN_CLASSES if any(r.get(name) for r in records)), None)
    if body and not class_column:
        raise header.error("no column gives the classes. Put them in one named Annotation, Class or Species.")
    columns = {field: column_name(cell) for cell in header.cells if (field := place_field(header, cell))}
    events: dict[tuple[str, ...], MarkedEvent] = {}
    for row, record in zip(body, records, strict=True):
        place = {field: record[name] for field, name in columns.items()}
        event = marked_event(
            row, record["begin_time_s"], record["end_time_s"], record[class_column or ""], place
        )
        first = events.setdefault((record["selection"], event.onset, event.offset), event)
        if first._replace(row=row) != event:
            raise row.error(f"labels its selection otherwise than line {first.row.line}. Make them agree.")
    return list(events.values())


def _refuse_several_files(rows: Sequence[Row], records: Sequence[Mapping[str, str]]) -> None:
    """Raven's times run on through all the files that were opened together."""
    for row, record in zip(rows, records, strict=True):
        elsewhere = any(record.get(name) != records[0].get(name) for name in ("begin_file", "begin_path"))
        if in_file := record.get("file_offset_s"):
            begin_s = row.number(record["begin_time_s"], "begin time")
            elsewhere |= abs(row.number(in_file, "file offset") - begin_s) > _SAME_TIME_S
        if elsewhere:
            raise row.error("the table runs through several sound files. Save one table for each file.")
