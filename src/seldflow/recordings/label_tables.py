"""A label file as a table of numbers, before its dialect is known."""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from seldflow.errors import SeldflowError
from seldflow.files.tables import Row, decode, is_number, read_bytes, read_rows
from seldflow.recordings.dialects import COLUMNS, DIRECTION_COLUMNS
from seldflow.recordings.exports import Entry, LabelPlace
from seldflow.recordings.headers import Header, split_header, unknown_header
from seldflow.recordings.label_studio import export_events, has_marks
from seldflow.recordings.marked_events import (
    PLACE_FIELDS,
    MarkedEvent,
    are_audacity_labels,
    audacity_events,
    raven_events,
    raven_header,
    without_frequencies,
)

_MOST_FAULTS = 10
_EVENT_COLUMNS = ("onset", "offset", "class", "azimuth", "elevation", "distance")
_MARKED_COLUMNS = ("onset", "offset", "class", *PLACE_FIELDS)
_POINT_S = 1e-9  # so that a point label covers the frame that it lies in
_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
ClassNumber = Callable[[str], int | None]


class ThousandsError(SeldflowError):
    """A point that may not be a decimal one."""


@dataclass(frozen=True)
class LabelTable:
    path: Path
    values: np.ndarray
    lines: Sequence[int]
    names: tuple[str, ...] | None = None
    """Known from a header, or because the rows are events."""
    header: Header | None = None
    faults: list[str] = field(default_factory=list)
    unit: str = "line"
    """What `lines` count."""
    marked: bool = False
    """Whether it comes from Audacity, Raven or Label Studio."""

    def refuse(self, bad: np.ndarray, column: np.ndarray, name: str, rule: str) -> None:
        if bad.any():
            row = int(bad.argmax())
            more = f" The same in {bad.sum() - 1} more row(s)." if bad.sum() > 1 else ""
            self.faults.append(
                f"{self.path}, {self.unit} {self.lines[row]}: the {name} {column[row]:g} {rule}.{more}"
            )

    def stop_at_faults(self) -> None:
        if self.faults:
            raise SeldflowError("\n".join(self.faults))


def read_label_table(
    place: LabelPlace, class_number: ClassNumber, *, by_position: bool = False
) -> LabelTable:
    """Times are in seconds. `by_position` says that the user has named the dialect."""
    if isinstance(place, Entry):
        return _marked_table(place.path, export_events(*place), class_number, "task")
    path, content = place, read_bytes(place)
    if not content[:1].isdigit() and (has_marks(content) or path.suffix.lower() == ".json"):
        return _marked_table(path, export_events(path, None), class_number, "task")
    table = _bare_numbers(path, content) or _read_rows(path, content, class_number, by_position)
    if table.names is None and not by_position and _starts_with_column_numbers(table.values):
        numbers = ",".join(map(str, range(table.values.shape[1])))
        raise unknown_header(f"{path}, line {table.lines[0]}", numbers)
    return table


def _bare_numbers(path: Path, content: bytes) -> LabelTable | None:
    """What programs write needs none of the care that `_read_rows` takes."""
    if not content[:1].isdigit():
        return None
    try:
        values = np.loadtxt(io.BytesIO(content), delimiter=",", ndmin=2, comments=None, encoding="ascii")
    except ValueError:
        return None
    every_line = len(values) == content.count(b"\n") + (not content.endswith(b"\n"))
    return (
        LabelTable(path, values, range(1, len(values) + 1))
        if every_line and np.isfinite(values).all()
        else None
    )


def _starts_with_column_numbers(values: np.ndarray) -> bool:
    """pandas heads unnamed columns 0, 1, 2 and so on. A real source there would go on in the next frame."""
    if len(values) < 2 or not np.array_equal(values[0], np.arange(values.shape[1])):
        return False
    return not (values[1:, :3] == [1, 1, 2][: values.shape[1]]).all(axis=1).any()


def _read_rows(path: Path, content: bytes, class_number: ClassNumber, by_position: bool) -> LabelTable:
    rows = without_frequencies(read_rows(path, decode(path, content)))
    if raven := raven_header(rows):
        return _marked_table(path, raven_events(raven, rows), class_number)
    header, rows = split_header(rows, by_position=by_position)
    if not rows:
        return _empty_table(path)
    if not header and are_audacity_labels(rows):
        return _marked_table(path, audacity_events(rows), class_number)
    width = len(rows[0].cells)
    names, positions = (header.names, header.positions) if header else (None, list(range(width)))
    if names is None and width in (5, 6) and not is_number(rows[0].cells[2]):
        names = _EVENT_COLUMNS[:width]
    columns = names or ("frame", "class", *(f"value in column {n + 1}" for n in range(2, width)))
    for row in rows:
        missing = [column for at, column in zip(positions, columns, strict=False) if at >= len(row.cells)]
        if names and all(map(_may_be_blank, missing)):
            row.cells.extend([""] * (max(positions) + 1 - len(row.cells)))
        if len(row.cells) <= max(positions) or (names is None and len(row.cells) != width):
            raise row.error(f"has {len(row.cells)} fields where {max(positions) + 1} are expected.")
    values = _parse_all([(row, [row.cells[at] for at in positions]) for row in rows], columns, class_number)
    _refuse_thousands(rows, positions)
    names = names and tuple(name.removesuffix("_ms") for name in names)
    return LabelTable(path, values, [row.line for row in rows], names, header)


def _empty_table(path: Path) -> LabelTable:
    return LabelTable(path, np.empty((0, 4)), [], COLUMNS["challenge"])


def _marked_table(
    path: Path, events: Sequence[MarkedEvent], class_number: ClassNumber, unit: str = "line"
) -> LabelTable:
    if not events:
        return _empty_table(path)
    values = _parse_all([(row, cells) for row, *cells in events], _MARKED_COLUMNS, class_number)
    onset, offset = values.T[:2]
    offset[offset == onset] += _POINT_S
    return LabelTable(
        path, values, [event.row.line for event in events], _MARKED_COLUMNS, unit=unit, marked=True
    )


def _parse_all(
    rows: Sequence[tuple[Row, Sequence[Any]]], columns: Sequence[str], class_number: ClassNumber
) -> np.ndarray:
    parsed, faults = [], []
    for row, cells in rows:
        try:
            parsed.append([_parse(row, *pair, class_number) for pair in zip(cells, columns, strict=False)])
        except SeldflowError as error:
            faults.append(str(error))
            if len(faults) == _MOST_FAULTS:
                break
    if faults:
        raise SeldflowError("\n".join(faults))
    return np.array(parsed)


def _may_be_blank(column: str) -> bool:
    return column.startswith("distance") or column in DIRECTION_COLUMNS


def _refuse_thousands(rows: Sequence[Row], positions: Sequence[int]) -> None:
    """Spreadsheets that separate by semicolons may write 1200 as 1.200, in a column of whole numbers."""
    for at in positions if rows[0].delimiter == ";" else ():
        rest = [row for row in rows if not row.cells[at].isdecimal()]
        has_hundreds = any(len(row.cells[at]) == 3 and row.cells[at].isdecimal() for row in rows)
        if rest and has_hundreds and all(_THOUSANDS.fullmatch(row.cells[at]) for row in rest):
            text = (
                f"the point in {rest[0].cells[at]!r} may mark thousands or decimals. Save numbers ungrouped."
            )
            raise ThousandsError(str(rest[0].error(text)))


def _parse(row: Row, text: str, column: str, class_number: ClassNumber) -> float:
    if not text and _may_be_blank(column):
        return np.nan if column in DIRECTION_COLUMNS else 0.0
    if column == "class" and not is_number(text):
        if (number := class_number(text)) is None:
            raise row.error(f"the class {text[:40]!r} is not among `classes`. Spell it as it is there.")
        return number
    value = row.number(text.removesuffix("\N{DEGREE SIGN}"), column)
    return value / 1000 if column.endswith("_ms") else value
