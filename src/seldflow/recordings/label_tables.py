"""A label file as a table of numbers, before its dialect is known."""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from seldflow.errors import SeldflowError
from seldflow.files.tables import Row, decode, is_number, read_bytes, read_rows
from seldflow.recordings.dialects import COLUMNS
from seldflow.recordings.headers import Header, split_header, unknown_header

_MOST_FAULTS = 10
_EVENT_COLUMNS = ("onset", "offset", "class", "azimuth", "elevation", "distance")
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

    def refuse(self, bad: np.ndarray, column: np.ndarray, name: str, rule: str) -> None:
        if bad.any():
            row = int(bad.argmax())
            more = f" The same in {bad.sum() - 1} more row(s)." if bad.sum() > 1 else ""
            self.faults.append(
                f"{self.path}, line {self.lines[row]}: the {name} {column[row]:g} {rule}.{more}"
            )

    def stop_at_faults(self) -> None:
        if self.faults:
            raise SeldflowError("\n".join(self.faults))


def read_label_table(path: Path, class_number: ClassNumber, *, by_position: bool = False) -> LabelTable:
    """Times are in seconds. `by_position` says that the user has named the dialect."""
    content = read_bytes(path)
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
    header, rows = split_header(read_rows(path, decode(path, content)), by_position=by_position)
    if not rows:
        return LabelTable(path, np.empty((0, 4)), [], COLUMNS["challenge"])
    width = len(rows[0].cells)
    names, positions = (header.names, header.positions) if header else (None, list(range(width)))
    if names is None and width in (5, 6) and not is_number(rows[0].cells[2]):
        names = _EVENT_COLUMNS[:width]
    columns = names or ("frame", "class", *(f"value in column {n + 1}" for n in range(2, width)))
    parsed, faults = [], []
    for row in rows:
        if names and len(row.cells) == max(positions) and columns[-1].startswith("distance"):
            row.cells.append("")
        if len(row.cells) <= max(positions) or (names is None and len(row.cells) != width):
            raise row.error(f"has {len(row.cells)} fields where {max(positions) + 1} are expected.")
        try:
            cells = zip(positions, columns, strict=False)
            parsed.append([_parse(row, row.cells[at], column, class_number) for at, column in cells])
        except SeldflowError as error:
            faults.append(str(error))
            if len(faults) == _MOST_FAULTS:
                break
    if faults:
        raise SeldflowError("\n".join(faults))
    _refuse_thousands(rows, positions)
    names = names and tuple(name.removesuffix("_ms") for name in names)
    return LabelTable(path, np.array(parsed), [row.line for row in rows], names, header)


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
    if not text and column.startswith("distance"):
        return 0.0
    if column == "class" and not is_number(text):
        if (number := class_number(text)) is None:
            raise row.error(f"the class {text[:40]!r} is not among `classes`. Spell it as it is there.")
        return number
    value = row.number(text.removesuffix("\N{DEGREE SIGN}"), column)
    return value / 1000 if column.endswith("_ms") else value
