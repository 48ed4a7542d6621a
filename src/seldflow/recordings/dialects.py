"""The DCASE CSV dialects, and what a file's values prove about which one it is in."""

import numpy as np

COLUMNS = {
    "challenge": ("frame", "class", "azimuth", "elevation"),
    "starss22": ("frame", "class", "source", "azimuth", "elevation"),
    "polar2024": ("frame", "class", "azimuth", "elevation", "distance_cm"),
    "starss23": ("frame", "class", "source", "azimuth", "elevation", "distance_cm"),
    "spatialscaper": ("frame", "class", "source", "azimuth", "elevation", "distance_m"),
    "baseline2022": ("frame", "class", "source", "x", "y", "z"),
    "baseline2023": ("frame", "class", "source", "x", "y", "z", "zero"),
    "baseline2024": ("frame", "class", "source", "x", "y", "z", "distance_m"),
}
DIRECTION_COLUMNS = ("azimuth", "elevation", "x", "y", "z")
LABEL_DIALECTS = ("challenge", "starss22", "starss23", "spatialscaper")
UNIT_DIALECTS = {"distance_cm": "starss23", "distance_m": "spatialscaper"}

_LIMITS = {"azimuth": 360, "elevation": 90, "zero": 0}
_UNIT_VECTOR, _USUAL_VECTOR = 2, 10
"""Components beyond the first bound may be angles. Beyond the second, they often are."""
_MOST_NEGATIVE_DISTANCES = 0.1
_MAX_DISTANCE_M = 50
_MIN_FARTHEST_CM = 10
_MAX_USUAL_SOURCE = 99
_MAX_TRACK = 9


def impossible_rows(name: str, values: np.ndarray) -> np.ndarray:
    """Which `values` (rows,) the column `name` cannot hold."""
    if name in ("frame", "class", "source"):
        return (values < 0) | (values != np.floor(values))
    return np.abs(values) > _LIMITS.get(name, np.inf)


def distance_units(distances: np.ndarray) -> list[str]:
    """The names that a column of distances can have. Centimetres below 50 come only as whole numbers."""
    farthest, whole = distances.max(), (distances == np.floor(distances)).all()
    in_cm = farthest > _MAX_DISTANCE_M or (whole and (farthest >= _MIN_FARTHEST_CM or farthest == 0))
    return ["distance_cm"] * bool(in_cm) + ["distance_m"] * bool(farthest <= _MAX_DISTANCE_M)


def _are_short_vectors(columns: np.ndarray, labels: bool) -> bool:
    longest = np.abs(columns).max()
    fractional = (columns[:, :2] % 1).any()
    return bool(longest <= _UNIT_VECTOR or (longest <= _USUAL_VECTOR and fractional and not labels))


def _may_be_long_vectors(table: np.ndarray, labels: bool) -> bool:
    """Whole degrees and whole centimetres are far likelier than long vectors with whole components."""
    if labels and table.shape[1] == 6:
        return False
    components = table[:, 3:6]
    whole_angles = not (components[:, :2] % 1).any()
    whole_distances = components[:, 2].min() > 0 and not (components[:, 2] % 1).any()
    return bool(np.abs(components).max() <= _USUAL_VECTOR or not (whole_angles or whole_distances))


def readings(table: np.ndarray, *, labels: bool) -> list[str]:
    """The dialects that `table` (rows, columns) can be in. `labels` says that it is no system's output."""
    found = {
        dialect: dict(zip(names, table.T, strict=True))
        for dialect, names in COLUMNS.items()
        if len(names) == table.shape[1]
        and not any(impossible_rows(name, column).any() for name, column in zip(names, table.T, strict=True))
    }
    if not found:
        return []
    last, width = table[:, -1], table.shape[1]
    short = width > 5 and _are_short_vectors(table[:, 3:6], labels)
    if width > 5 and not short and not _may_be_long_vectors(table, labels):
        found = {dialect: found[dialect] for dialect in found if "x" not in COLUMNS[dialect]}
    if not last.any():
        # A column of zeros is an elevation, a z or padding before it is a distance, unless
        # that would make large azimuths into source numbers.
        measured = [dialect for dialect in found if COLUMNS[dialect][-1].startswith("distance")]
        plausible = table[:, 2].max() <= _MAX_TRACK if width == 5 else table[:, 3:].any()
        if len(measured) < len(found) and plausible and (width != 6 or short):
            found = {dialect: found[dialect] for dialect in found if dialect not in measured}
    if "starss22" in found and (last < 0).any():
        found.pop("polar2024", None)
    if width == 6:
        if table[:, 2].any() or not table[:, 3:].any(axis=1).all():
            found.pop("baseline2022", None)
        directions_are_vectors = "baseline2022" in found and short and (table[:, 3:5] % 1).any()
        # A system's distances may dip below zero now and then.
        negative = (last < 0).mean() > (0 if short or labels else _MOST_NEGATIVE_DISTANCES)
        for unit, dialect in UNIT_DIALECTS.items():
            if directions_are_vectors or negative or unit not in distance_units(last):
                found.pop(dialect, None)
        if "starss23" in found and not last.any():
            found.pop("spatialscaper", None)  # unknown distances are the same in either unit
    if labels and table[:, 2].max() <= _MAX_USUAL_SOURCE and (usual := set(found) & set(LABEL_DIALECTS)):
        return [dialect for dialect in found if dialect in usual]
    return list(found)
