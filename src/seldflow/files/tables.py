"""The one reader for tables as people and spreadsheets save them, and the writer for ours."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from seldflow.errors import SeldflowError
from seldflow.files.atomic import write_text

MAX_TABLE_BYTES = 512 << 20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def read_bytes(path: Path, limit: int = MAX_TABLE_BYTES) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise SeldflowError(f"{path}: is larger than the limit of {limit >> 20} MiB.")
        return path.read_bytes()
    except OSError as error:
        raise SeldflowError(f"{path}: {error.strerror}.") from error


def decode(path: Path, content: bytes) -> str:
    """The text, with any line end as a newline."""
    # The library's own ranking judges prose, and takes some short tables in UTF-8 for Windows-1252.
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in str(match):
        raise SeldflowError(f"{path}: is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.")
    return io.StringIO(str(match), newline=None).read()


def read_text(path: Path, limit: int = MAX_TABLE_BYTES) -> str:
    return decode(path, read_bytes(path, limit))


def column_name(text: str) -> str:
    """ "Azimuth (deg)" becomes "azimuth_deg"."""
    return re.sub(r"[\W_]+", "_", text.casefold()).strip("_")


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text.replace("\N{MINUS SIGN}", "-")) is not None


@dataclass(frozen=True)
class Row:
    """Stripped cells, without the empty ones at the end."""

    path: Path
    line: int
    cells: list[str]
    delimiter: str

    def error(self, message: str) -> SeldflowError:
        return SeldflowError(f"{self.path}, line {self.line}: {message}")

    def number(self, text: str, what: str) -> float:
        if self.delimiter == "," and _THOUSANDS.fullmatch(text):
            raise self.error(
                f"the comma in the {what} {text!r} may mark thousands or decimals. Leave it out."
            )
        plain = text.replace("\N{MINUS SIGN}", "-").replace(",", ".")
        if not is_number(text) or not math.isfinite(value := float(plain)):
            raise self.error(f"the {what} {text[:40]!r} is not a number.")
        return value


def read_rows(path: Path, text: str | None = None) -> list[Row]:
    """Rows that are not blank, separated by tabs, semicolons or commas."""
    text = read_text(path) if text is None else text
    # The last lines are data, whatever titles the file starts with. Commas come last: they may be decimal.
    sample = [re.sub(r'"[^"]*"', "q", line).strip(" ") for line in text[-20_000:].splitlines()[-20:]]
    sample = [line for line in sample if line.strip()]
    counts = {mark: sum(mark in line.strip() for line in sample) for mark in "\t;,"}
    delimiter = max(counts, key=counts.__getitem__) if any(counts.values()) else ","
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=False)
    rows = []
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            if any("\n" in cell and delimiter in cell for cell in cells):
                raise csv.Error("a quotation mark opens above and takes in several rows")
            if cells:
                rows.append(Row(path, reader.line_num, cells, delimiter))
    except csv.Error as error:
        raise SeldflowError(f"{path}, line {reader.line_num}: not a table ({error}).") from error
    return rows


@dataclass(frozen=True)
class Record:
    """A row under a header. A column that is absent reads as empty."""

    row: Row
    values: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.values.get(column, "")

    def number(self, column: str, default: float | None = None) -> float:
        return default if default is not None and not self[column] else self.row.number(self[column], column)


def read_records(
    path: Path, required: Sequence[str], aliases: Mapping[str, str] | None = None
) -> list[Record]:
    """The rows below the first one that names the `required` columns, which are in `column_name` form."""
    rows = read_rows(path)
    for index, row in enumerate(rows[:50]):
        header = [(aliases or {}).get(name, name) for name in map(column_name, row.cells)]
        if set(required) <= set(header):
            if repeated := [name for name in header if name and header.count(name) > 1]:
                raise row.error(f"the column {repeated[0]!r} appears twice.")
            body = [below for below in rows[index + 1 :] if below.cells != row.cells]
            break
    else:
        raise SeldflowError(f"{path}: found no header row with the columns {', '.join(required)}.")
    for row in body:
        if len(row.cells) > len(header):
            raise row.error(f"has {len(row.cells)} fields under {len(header)} names. Quote text with commas.")
    return [Record(row, dict(zip(header, row.cells, strict=False))) for row in body]


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    for row in (header, *rows):
        writer.writerow([f"'{cell}" if _is_formula(cell) else cell for cell in row])
    write_text(path, stream.getvalue())


def _is_formula(cell: Any) -> bool:
    return isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) and not is_number(cell)
