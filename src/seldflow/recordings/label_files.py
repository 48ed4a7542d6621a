"""Reading and writing label and prediction files."""

import io
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from seldflow.errors import SeldflowError
from seldflow.files.atomic import atomic
from seldflow.files.tables import Row, column_name, is_number, read_rows, read_text
from seldflow.recordings.dialects import COLUMNS, distance_units, impossible_rows, readings
from seldflow.recordings.labels import Labels
from seldflow.spatial.directions import to_angles, wrap_azimuth
from seldflow.spatial.timing import LABEL_RATE, MAX_DURATION_S, MAX_LABEL_FRAMES

MAX_ROWS = 10_000_000
_MOST_FAULTS = 10
_EVENT_COLUMNS = ("onset", "offset", "class", "azimuth", "elevation", "distance")
_SPELLINGS = {
    "frame": "frame frame_number frame_index frame_idx frame_id frame_no",
    "class": "class class_index class_idx class_id class_name active_class_index label event_label event",
    "source": "source source_index source_id source_number source_number_index track track_index track_id",
    "azimuth": "azimuth azimuth_deg azimuth_degrees azi az",
    "elevation": "elevation elevation_deg elevation_degrees ele el",
    "onset": "onset onset_s onset_seconds start start_s start_time",
    "offset": "offset offset_s offset_seconds end end_s end_time",
    "distance": "distance dist",
    **{name: name for name in ("distance_cm", "distance_m", "x", "y", "z", "onscreen")},
}
_NAMES = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_RULES = {
    "azimuth": "lies outside -360 to 360 degrees",
    "elevation": "lies outside -90 to 90 degrees. Check the order of the columns",
    "zero": "is not 0",
    **dict.fromkeys("xyz", "is too large for a direction"),
    **dict.fromkeys(("frame", "class", "source"), "is not a whole number from 0"),
}


@dataclass(frozen=True)
class _Table:
    path: Path
    values: np.ndarray
    lines: Sequence[int]
    names: tuple[str, ...] | None = None
    """Known from a header, or because the rows are events."""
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


def read_labels(path: Path, classes: Sequence[str], *, dialect: str | None = None) -> Labels:
    """Read one file of reference labels, as frames or as events."""
    return read_label_files([path], classes, dialect=dialect, setting="`dialect`")[0]


def read_label_files(
    paths: Sequence[Path],
    classes: Sequence[str],
    *,
    dialect: str | None = None,
    setting: str = "--dialect",
    predictions: bool = False,
    needs_distance: bool = True,
) -> list[Labels]:
    """What one file proves about the dialect holds for those of equal width in its folder."""
    if dialect is not None and dialect not in COLUMNS:
        raise SeldflowError(f"Unknown dialect {dialect!r}. Give {setting} one of {', '.join(COLUMNS)}.")
    tables = [_read_table(path, classes) for path in paths]
    groups = defaultdict(list)
    for table in tables:
        if table.names is None and dialect is None:
            groups[table.path.parent, table.values.shape[1]].append(table.values)
    shared = {
        place: readings(np.concatenate(group), labels=not predictions) for place, group in groups.items()
    }
    results = []
    for table in tables:
        if table.names is None and dialect is None:
            found = shared[table.path.parent, table.values.shape[1]] or _readings(table, predictions)
            if len(found) > 1 and (needs_distance or set(found) != {"starss23", "spatialscaper"}):
                choices = " or ".join(f"{setting} {name} ({', '.join(COLUMNS[name])})" for name in found)
                raise SeldflowError(f"{table.path}: its values fit more than one dialect. Give {choices}.")
            names = COLUMNS[found[0]]
        else:
            names = table.names or COLUMNS[dialect or ""]
        results.append(_to_labels(table, names, len(classes), predictions))
    return results


def first_line_past(path: Path, classes: Sequence[str], n_frames: int) -> int:
    """The line of the first label that reaches beyond a recording of `n_frames`."""
    table = _read_table(path, classes)
    names = table.names or ("frame",)
    timed = "frame" if "frame" in names else "offset"
    end = table.values[:, names.index(timed)]
    return table.lines[int((end >= n_frames if timed == "frame" else end * LABEL_RATE > n_frames).argmax())]


def _readings(table: _Table, predictions: bool) -> list[str]:
    width = table.values.shape[1]
    same_width = [dialect for dialect, names in COLUMNS.items() if len(names) == width]
    if not same_width:
        raise SeldflowError(f"{table.path}: has {width} columns; the dialects have 4 to 7. Add a header.")

    def faults(dialect: str) -> int:
        return sum(
            impossible_rows(*pair).sum() for pair in zip(COLUMNS[dialect], table.values.T, strict=True)
        )

    found = readings(table.values, labels=not predictions)
    if not found and not faults(nearest := min(same_width, key=faults)):
        raise SeldflowError(f"{table.path}: its values fit no dialect. Add a header, or name the dialect.")
    # With no reading left, the nearest one lets the checks name the line at fault.
    return found or [nearest]


def _read_table(path: Path, classes: Sequence[str]) -> _Table:
    text = read_text(path)
    if text[:1].isdigit():
        try:  # Bare numbers, as programs write them, need none of the care below.
            values = np.loadtxt(io.StringIO(text), delimiter=",", ndmin=2, comments=None)
            if len(values) == text.count("\n") + (text[-1] != "\n") and np.isfinite(values).all():
                return _Table(path, values, range(1, len(values) + 1))
        except ValueError:
            pass
    names, positions, rows = _split_header(read_rows(path, text))
    if not rows:
        return _Table(path, np.empty((0, 4)), [], COLUMNS["challenge"])
    width = len(rows[0].cells)
    if names is None and width in (5, 6) and not is_number(rows[0].cells[2]):
        names = _EVENT_COLUMNS[:width]
    positions = positions or list(range(width))
    columns = names or ("frame", "class", *(f"value in column {n + 1}" for n in range(2, width)))
    by_name = {column_name(name) or name: index for index, name in enumerate(classes)}
    parsed, faults = [], []
    for row in rows:
        if names and len(row.cells) == max(positions) and columns[-1].startswith("distance"):
            row.cells.append("")
        if len(row.cells) <= max(positions) or (names is None and len(row.cells) != width):
            raise row.error(f"has {len(row.cells)} fields where {max(positions) + 1} are expected.")
        try:
            parsed.append(
                [_parse(row, row.cells[at], c, by_name) for at, c in zip(positions, columns, strict=False)]
            )
        except SeldflowError as error:
            faults.append(str(error))
            if len(faults) == _MOST_FAULTS:
                break
    if faults:
        raise SeldflowError("\n".join(faults))
    return _Table(path, np.array(parsed), [row.line for row in rows], names)


def _parse(row: Row, text: str, column: str, classes: dict[str, int]) -> float:
    if not text and column.startswith("distance"):
        return 0.0
    if column != "class":
        return row.number(text.removesuffix("\N{DEGREE SIGN}"), column)
    if (name := column_name(text) or text) in classes and not is_number(text):
        return classes[name]
    if not is_number(text):
        raise row.error(f"the class {text[:40]!r} is not among `classes`.")
    return row.number(text, column)


def _split_header(rows: list[Row]) -> tuple[tuple[str, ...] | None, list[int], list[Row]]:
    """The header's known names, their positions, and the data rows. Other rows above are titles."""
    start = next((n for n, row in enumerate(rows) if sum(map(is_number, row.cells)) >= 2), len(rows))
    for row in reversed(rows[:start]):
        found = {at: _NAMES[name] for at, name in enumerate(map(column_name, row.cells)) if name in _NAMES}
        names = tuple(found.values())
        if "onscreen" in names:
            raise row.error("this is the 2025 stereo format, which has no elevation and is not supported.")
        if len(names) < 2:
            continue
        if odd := [
            cell for at, cell in enumerate(row.cells) if at not in found and cell.lower().startswith("dist")
        ]:
            raise row.error(f"unknown unit in {odd[0]!r}. Use distance_m or distance_cm.")
        timed = "frame" in names or {"onset", "offset"} <= set(names)
        placed = {"azimuth", "elevation"} <= set(names) or {"x", "y", "z"} <= set(names)
        if not (timed and placed and "class" in names) or len(set(names)) < len(names):
            raise row.error(
                "the header must name, once each: frame (or onset and offset), class, and azimuth and "
                "elevation (or x, y and z)."
            )
        data = [below for below in rows if below.line > row.line and below.cells != row.cells]
        for below in data:
            if len(below.cells) > len(row.cells):
                raise below.error(f"has {len(below.cells)} fields under {len(row.cells)} names.")
        return names, list(found), data
    # Text alone is no empty prediction, and a damaged first row is no title.
    for row in rows[:start]:
        if start == len(rows) or is_number(row.cells[0]):
            raise row.error("expected numbers separated by commas, semicolons or tabs.")
    return None, [], rows[start:]


def _to_labels(table: _Table, names: Sequence[str], n_classes: int, predictions: bool) -> Labels:
    if len(names) != table.values.shape[1]:
        raise SeldflowError(f"{table.path}: has {table.values.shape[1]} columns, not {', '.join(names)}.")
    columns = dict(zip(names, table.values.T, strict=True))
    for name, column in columns.items():
        if name in _RULES:
            table.refuse(impossible_rows(name, column), column, name, _RULES[name])
    class_index, count = columns["class"], len(table.values)
    rule = f"is out of range: there are {n_classes} classes, counted from 0. Correct it, or `classes`"
    table.refuse(class_index >= n_classes, class_index, "class", rule)
    source = columns.get("source", np.zeros(count))
    table.refuse(source >= 2**31, source, "source", "is too large")
    if "azimuth" in columns:
        azimuth, elevation = wrap_azimuth(columns["azimuth"]), columns["elevation"]
    else:
        azimuth, elevation = to_angles(np.stack([columns[axis] for axis in "xyz"], axis=-1))
    distance = _distance_m(table, columns, predictions)
    frame, rows = _frames(table, columns)
    frame, class_index, source = (c.astype(np.int64) for c in (frame, class_index[rows], source[rows]))
    return Labels(frame, class_index, source, azimuth[rows], elevation[rows], distance[rows])


def _distance_m(table: _Table, columns: dict[str, np.ndarray], predictions: bool) -> np.ndarray:
    name = next((name for name in columns if name.startswith("distance")), None)
    if name is None:
        return np.full(len(table.values), np.nan)
    distance = columns[name]
    if name == "distance":
        name, *others = distance_units(distance)
        if others and distance.any():
            raise SeldflowError(f"{table.path}: give the unit in a header, as distance_m or distance_cm.")
    distance = distance / 100 if name == "distance_cm" else distance
    if predictions:
        return distance
    table.refuse(distance < 0, distance, "distance", "is negative")
    return np.where(distance > 0, distance, np.nan)


def _frames(table: _Table, columns: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray | slice]:
    """The frame of each label row, and the table row that it comes from."""
    beyond = f"lies beyond the limit of {MAX_DURATION_S // 3600} hours"
    if "frame" in columns:
        table.refuse(columns["frame"] >= MAX_LABEL_FRAMES, columns["frame"], "frame", beyond)
        table.stop_at_faults()
        return columns["frame"], slice(None)
    onset, offset = columns["onset"], columns["offset"]
    table.refuse(onset < 0, onset, "onset", "is negative")
    table.refuse(offset > MAX_DURATION_S, offset, "offset", beyond)
    table.refuse(offset <= onset, offset, "offset", "is not after the onset")
    table.stop_at_faults()
    # An event is active in every frame that it touches. Rounding first keeps 0.3 s out of frame 2.
    first = np.floor(np.round(onset * LABEL_RATE, 6)).astype(np.int64)
    lengths = np.maximum(np.ceil(np.round(offset * LABEL_RATE, 6)).astype(np.int64) - first, 1)
    if lengths.sum() > MAX_ROWS:
        raise SeldflowError(f"{table.path}: its events cover more than the limit of {MAX_ROWS:,} frames.")
    rows = np.repeat(np.arange(len(first)), lengths)
    frame = first[rows] + np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows]
    order = np.argsort(frame, kind="stable")
    return frame[order], rows[order]


def format_labels(labels: Labels, dialect: str) -> str:
    """Angles and centimetres are rounded to whole numbers, as in the datasets. Unknown distance is 0."""
    x, y, z = labels.vectors().T
    distance, zero = np.nan_to_num(labels.distance_m), np.zeros(len(labels), dtype=np.int64)
    columns = {
        "frame": labels.frame,
        "class": labels.class_index,
        "source": zero if dialect.startswith("baseline") else labels.source,
        "azimuth": np.rint(labels.azimuth_deg).astype(np.int64),
        "elevation": np.rint(labels.elevation_deg).astype(np.int64),
        "distance_cm": np.rint(distance * 100).astype(np.int64),
        **{"distance_m": distance, "x": x, "y": y, "z": z, "zero": zero},
    }
    chosen = [columns[name] for name in COLUMNS[dialect]]
    pattern = ",".join("%d" if column.dtype.kind == "i" else "%.6f" for column in chosen) + "\n"
    return "".join(pattern % row for row in zip(*(column.tolist() for column in chosen), strict=True))


def write_labels(path: Path, labels: Labels, dialect: str) -> None:
    rows = 50_000  # at a time: as text, a row takes ten times its size
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as stream:
        stream.writelines(format_labels(labels[n : n + rows], dialect) for n in range(0, len(labels), rows))
