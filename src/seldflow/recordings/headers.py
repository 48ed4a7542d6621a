"""The header of a label file: which column is which, and in what unit."""

import re
from typing import NamedTuple

from seldflow.errors import SeldflowError
from seldflow.files.tables import Row, column_name, is_number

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

_IN = "_(?:in_)?"
_DEGREES = rf"(_angle)?({_IN}(deg|degs|degree|degrees))?"
_SECONDS, _MILLISECONDS = rf"({_IN}(s|sec|secs|second|seconds))?", rf"{_IN}(ms|msec|milliseconds)"
_ONSET, _OFFSET = "(event_)?(onset|start|begin)(_?time)?", "(event_)?(offset|end|stop)(_?time)?"
# Longer forms count only for a column that no plain spelling names, as files have columns of their own too.
_LONGER_FORMS = {
    "frame": rf"frame_?(number|index|idx|id|no|num|nr)?({_IN}100_?ms)?",
    "class": r"(sound|event|sound_event)_?(class|label|name|type)|class_?(label|number|name|index|id)"
    r"|sound_event(_recording)?",
    "azimuth": f"(azimuth|azim|azi|az){_DEGREES}",
    "elevation": f"(elevation|elev|ele|el){_DEGREES}",
    "onset": _ONSET + _SECONDS,
    "offset": _OFFSET + _SECONDS,
    "onset_ms": _ONSET + _MILLISECONDS,
    "offset_ms": _OFFSET + _MILLISECONDS,
    "distance_m": rf"dist(ance)?{_IN}(m|meters?|metres?)",
    "distance_cm": rf"dist(ance)?{_IN}(cm|centimeters?|centimetres?)",
}
_NARROWEST_TABLE = 4
_REQUIRED = "frame (or onset and offset), class, and azimuth and elevation (or x, y and z)"
_NO_DIRECTION = re.compile(r"(audio_?)?(file_?)?(name)?|id|notes?|comments?|confidence|duration(_s)?")
"""Without a direction, any other unknown column might be it."""


class UnknownHeaderError(SeldflowError):
    """Something above the data may name its columns, and does so in words that are not known."""


class Header(NamedTuple):
    names: tuple[str, ...]
    positions: list[int]
    plain: bool
    """Whether plain spellings alone show it to be a header."""


def split_header(rows: list[Row], *, by_position: bool) -> tuple[Header | None, list[Row]]:
    """The header, if any, and the data rows. `by_position` says that the user has named the dialect."""
    start = next((n for n, row in enumerate(rows) if sum(map(is_number, row.cells)) >= 2), len(rows))
    for row in reversed(rows[:start]):
        if header := _read_header(row, by_position):
            data = [below for below in rows if below.line > row.line and below.cells != row.cells]
            for below in data:
                if len(below.cells) > len(row.cells):
                    raise below.error(f"has {len(below.cells)} fields under {len(row.cells)} names.")
            return header, data
    # Text alone is no empty prediction, and a damaged first row is no title.
    for row in rows[:start]:
        if start == len(rows) or is_number(row.cells[0]):
            raise row.error("expected numbers separated by commas, semicolons or tabs.")
        if not by_position and _may_name_columns(row, len(rows[start].cells)):
            raise unknown_header(f"{row.path}, line {row.line}", ", ".join(row.cells))
    return None, rows[start:]


def unknown_header(place: str, text: str) -> UnknownHeaderError:
    return UnknownHeaderError(
        f"{place}: {text[:80]!r} looks like a header, but its names are not known. Name the columns "
        f"{_REQUIRED}; or name the dialect, to read them by position."
    )


def _may_name_columns(row: Row, width: int) -> bool:
    words = set(column_name(" ".join(row.cells)).split("_"))
    names_angles = {"azimuth", "elevation"} <= {_NAMES.get(word) for word in words}
    return names_angles or len(row.cells) >= min(_NARROWEST_TABLE, max(width - 1, 3))


def quantity_named(word: str) -> str | None:
    """What a column holds, from its `column_name`."""
    longer = (name for name, form in _LONGER_FORMS.items() if re.fullmatch(form, word))
    return _NAMES.get(word) or next(longer, None)


def _quantity(name: str) -> str:
    return name.partition("_")[0]


def _read_header(row: Row, by_position: bool) -> Header | None:
    words = [column_name(cell) for cell in row.cells]
    found = {at: _NAMES[word] for at, word in enumerate(words) if word in _NAMES}
    if "onscreen" in found.values():
        raise row.error("this is the 2025 stereo format, which has no elevation and is not supported.")
    plain = len(found) >= 2
    named = _with_alternatives({_quantity(name) for name in found.values()})
    for at, word in enumerate(words):
        for name, form in _LONGER_FORMS.items():
            if _quantity(name) not in named and re.fullmatch(form, word):
                found[at] = name
    quantities = [_quantity(name) for name in found.values()]
    unknown = [cell for at, cell in enumerate(row.cells) if cell and at not in found]
    is_complete = _is_complete(quantities, unknown)
    if not plain and not is_complete and (by_position or len(found) < _NARROWEST_TABLE - 1):
        return None
    if odd := [cell for cell in unknown if cell.lower().startswith("dist")]:
        raise _header_error(row, plain, f"unknown unit in {odd[0]!r}. Use distance_m or distance_cm.")
    if not is_complete or len(set(found.values())) < len(found):
        rest = f" Not known: {', '.join(map(repr, unknown))}." if unknown else ""
        units = "Angles may be blank. Times are in s or ms, and angles in degrees."
        raise _header_error(row, plain, f"the header must name, once each: {_REQUIRED}. {units}{rest}")
    positions = sorted(found)
    return Header(tuple(found[at] for at in positions), positions, plain)


def _header_error(row: Row, plain: bool, message: str) -> SeldflowError:
    error = row.error(message)
    return error if plain else UnknownHeaderError(str(error))


def _with_alternatives(quantities: set[str]) -> set[str]:
    """Once the time or the direction is given in one way, the other way is not looked for."""
    for one, other in (({"frame"}, {"onset", "offset"}), ({"x", "y", "z"}, {"azimuth", "elevation"})):
        if one <= quantities or other <= quantities:
            quantities = quantities | one | other
    return quantities


def _is_complete(quantities: list[str], unknown: list[str]) -> bool:
    named = _with_alternatives(set(quantities))
    is_undirected = named.isdisjoint({"azimuth", "elevation", "x", "y", "z"}) and all(
        _NO_DIRECTION.fullmatch(column_name(cell)) for cell in unknown
    )
    return {"frame", "onset", "offset", "class"} <= named and (
        is_undirected or {"azimuth", "elevation"} <= named
    )
