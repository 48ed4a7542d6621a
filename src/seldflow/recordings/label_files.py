"""Reading and writing label and prediction files."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from seldflow.errors import SeldflowError
from seldflow.files.atomic import atomic
from seldflow.recordings.class_names import find_class
from seldflow.recordings.dialects import (
    COLUMNS,
    DIRECTION_COLUMNS,
    UNIT_DIALECTS,
    distance_units,
    impossible_rows,
    readings,
)
from seldflow.recordings.exports import LabelPlace
from seldflow.recordings.folder_dialects import folder_readings
from seldflow.recordings.label_tables import ClassNumber, LabelTable, read_label_table
from seldflow.recordings.labels import Labels
from seldflow.spatial.directions import to_angles, wrap_azimuth
from seldflow.spatial.timing import LABEL_RATE, MAX_DURATION_S, MAX_LABEL_FRAMES

MAX_ROWS = 10_000_000
_RULES = {
    "azimuth": "lies outside -360 to 360 degrees",
    "elevation": "lies outside -90 to 90 degrees. Check the order of the columns",
    "zero": "is not 0",
    **dict.fromkeys(("frame", "class", "source"), "is not a whole number from 0"),
}


def read_labels(path: LabelPlace, classes: Sequence[str], *, dialect: str | None = None) -> Labels:
    """Read one file of reference labels, as frames or as events, whatever lies beside it."""
    return read_label_files([path], classes, dialect=dialect, setting="`dialect`", alone=True)[0]


def read_label_files(
    paths: Sequence[LabelPlace],
    classes: Sequence[str],
    *,
    dialect: str | None = None,
    setting: str = "--dialect",
    predictions: bool = False,
    needs_distance: bool = True,
    alone: bool = False,
) -> list[Labels]:
    """Unless each is read `alone`, what one file proves about the dialect holds for its folder."""
    if dialect is not None and dialect not in COLUMNS:
        raise SeldflowError(f"Unknown dialect {dialect!r}. Give {setting} one of {', '.join(COLUMNS)}.")
    class_number = _class_numbers(classes)
    tables = [read_label_table(path, class_number, by_position=dialect is not None) for path in paths]
    if dialect or alone:
        shared = [[dialect] if dialect else [] for _ in tables]
    else:
        shared = folder_readings(tables, labels=not predictions)
    results = []
    for table, found in zip(tables, shared, strict=True):
        if table.names is None:
            found = found or _readings(table, predictions)
            if len(found) > 1 and (needs_distance or set(found) != set(UNIT_DIALECTS.values())):
                choices = " or ".join(f"{setting} {name} ({', '.join(COLUMNS[name])})" for name in found)
                raise SeldflowError(f"{table.path}: its values fit more than one dialect. Give {choices}.")
            names = COLUMNS[found[0]]
        else:
            names = _with_distance_unit(table, table.names, found)
        results.append(_to_labels(table, names, len(classes), predictions))
    return results


def _class_numbers(classes: Sequence[str]) -> ClassNumber:
    return cache(lambda name: find_class(name, classes))


def _with_distance_unit(table: LabelTable, names: Sequence[str], dialects: Sequence[str]) -> tuple[str, ...]:
    """Where neither the header nor the values give the unit, the dialect does."""
    if "distance" not in names:
        return tuple(names)
    distances = table.values[:, names.index("distance")]
    units = distance_units(distances)
    if len(units) > 1 and distances.any():
        units = [unit for unit in units if any(COLUMNS[dialect][-1] == unit for dialect in dialects)]
        if len(units) != 1:
            raise SeldflowError(f"{table.path}: give the unit in a header, as distance_m or distance_cm.")
    return tuple(units[0] if name == "distance" else name for name in names)


def first_line_past(path: LabelPlace, classes: Sequence[str], n_frames: int) -> str:
    """The line, as "line 3", or the task of the first label that reaches beyond a recording of `n_frames`."""
    table = read_label_table(path, _class_numbers(classes), by_position=True)
    names = table.names or ("frame",)
    timed = "frame" if "frame" in names else "offset"
    end = table.values[:, names.index(timed)]
    is_past = end >= n_frames if timed == "frame" else end * LABEL_RATE > n_frames
    return f"{table.unit} {table.lines[int(is_past.argmax())]}"


def _readings(table: LabelTable, predictions: bool) -> list[str]:
    width = table.values.shape[1]
    same_width = [dialect for dialect, names in COLUMNS.items() if len(names) == width]
    # Any numbers could be a vector, so that reading would explain no fault.
    same_width = [dialect for dialect in same_width if "x" not in COLUMNS[dialect]] or same_width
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


def _to_labels(table: LabelTable, names: Sequence[str], n_classes: int, predictions: bool) -> Labels:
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
        rule = "needs the other angle too. Give both, with an elevation of 0 for a level source, or neither"
        table.refuse(~np.isnan(azimuth) & np.isnan(elevation), azimuth, "azimuth", rule)
        table.refuse(np.isnan(azimuth) & ~np.isnan(elevation), elevation, "elevation", rule)
    elif "x" not in columns:
        azimuth = elevation = np.full(count, np.nan)
    else:
        vectors = np.stack([columns[axis] for axis in "xyz"], axis=-1)
        blanks = np.isnan(vectors).sum(axis=1)
        table.refuse(blanks % 3 > 0, 3 - blanks, "vector has only", "of x, y and z. Give all or none")
        azimuth, elevation = to_angles(vectors)
    distance = _distance_m(table, columns, predictions)
    frame, rows = _frames(table, columns)
    frame, class_index, source = (c.astype(np.int64) for c in (frame, class_index[rows], source[rows]))
    return Labels(frame, class_index, source, azimuth[rows], elevation[rows], distance[rows])


def _distance_m(table: LabelTable, columns: dict[str, np.ndarray], predictions: bool) -> np.ndarray:
    name = next((name for name in columns if name.startswith("distance")), None)
    if name is None:
        return np.full(len(table.values), np.nan)
    distance = columns[name]
    distance = distance / 100 if name == "distance_cm" else distance
    if predictions:
        return distance
    table.refuse(distance < 0, distance, "distance", "is negative")
    return np.where(distance > 0, distance, np.nan)


def _frames(table: LabelTable, columns: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray | slice]:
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
    """Angles and centimetres are rounded to whole numbers, as in the datasets. Unknown distance is 0.

    No dialect can say that an event has no direction. Its angles, or its vector, are left blank.
    """
    if not labels.has_direction().all():
        return _with_blanks(labels, dialect)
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


def _with_blanks(labels: Labels, dialect: str) -> str:
    filled = replace(
        labels,
        azimuth_deg=np.nan_to_num(labels.azimuth_deg),
        elevation_deg=np.nan_to_num(labels.elevation_deg),
    )
    kept = [name not in DIRECTION_COLUMNS for name in COLUMNS[dialect]]
    lines = format_labels(filled, dialect).splitlines()
    for row in np.flatnonzero(~labels.has_direction()):
        lines[row] = ",".join(cell * keep for cell, keep in zip(lines[row].split(","), kept, strict=True))
    return "".join(f"{line}\n" for line in lines)


def write_labels(path: Path, labels: Labels, dialect: str) -> None:
    """Where an event has no direction, a header says what the blanks are."""
    rows = 50_000  # at a time: as text, a row takes ten times its size
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as stream:
        if not labels.has_direction().all():
            stream.write(",".join(COLUMNS[dialect]) + "\n")
        stream.writelines(format_labels(labels[n : n + rows], dialect) for n in range(0, len(labels), rows))
